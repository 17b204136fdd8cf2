import * as fs from 'fs'
import * as self from 'fs/promises'

export { constants } from 'fs'
export const access = async (...args) => fs.accessSync(...args)
export const appendFile = async (...args) => fs.appendFileSync(...args)
export const chmod = async (...args) => fs.chmodSync(...args)
export const copyFile = async (...args) => fs.copyFileSync(...args)
export const cp = async (...args) => fs.cpSync(...args)
export const lstat = async (...args) => fs.lstatSync(...args)
export const mkdir = async (...args) => fs.mkdirSync(...args)
export const mkdtemp = async (...args) => fs.mkdtempSync(...args)
export const readdir = async (...args) => fs.readdirSync(...args)
export const readFile = async (...args) => fs.readFileSync(...args)
export const readlink = async (...args) => fs.readlinkSync(...args)
export const realpath = async (...args) => fs.realpathSync(...args)
export const rename = async (...args) => fs.renameSync(...args)
export const rm = async (...args) => fs.rmSync(...args)
export const rmdir = async (...args) => fs.rmdirSync(...args)
export const stat = async (...args) => fs.statSync(...args)
export const symlink = async (...args) => fs.symlinkSync(...args)
export const unlink = async (...args) => fs.unlinkSync(...args)
export const writeFile = async (...args) => fs.writeFileSync(...args)

export { self as default }
