import * as fs from 'fs'
import * as self from 'fs/promises'
import { join } from 'path'
import { fileURLToPath } from 'url'

export { constants } from 'fs'

// These calls end at once, so a signal can only stop one that has not begun.
function checkSignal(options) {
  if (!options?.signal?.aborted) return
  throw Object.assign(new Error('The operation was aborted', { cause: options.signal.reason }), { name: 'AbortError', code: 'ABORT_ERR' })
}

export async function readFile(path, options) {
  checkSignal(options)
  return fs.readFileSync(path, options)
}

export async function writeFile(path, data, options) {
  checkSignal(options)
  fs.writeFileSync(path, data, options)
}

export async function appendFile(path, data, options) {
  checkSignal(options)
  fs.appendFileSync(path, data, options)
}

export const access = async (...args) => fs.accessSync(...args)
export const chmod = async (...args) => fs.chmodSync(...args)
export const copyFile = async (...args) => fs.copyFileSync(...args)
export const lstat = async (...args) => fs.lstatSync(...args)
export const mkdir = async (...args) => fs.mkdirSync(...args)
export const mkdtemp = async (...args) => fs.mkdtempSync(...args)
export const readdir = async (...args) => fs.readdirSync(...args)
export const readlink = async (...args) => fs.readlinkSync(...args)
export const realpath = async (...args) => fs.realpathSync(...args)
export const rename = async (...args) => fs.renameSync(...args)
export const rm = async (...args) => fs.rmSync(...args)
export const rmdir = async (...args) => fs.rmdirSync(...args)
export const stat = async (...args) => fs.statSync(...args)
export const symlink = async (...args) => fs.symlinkSync(...args)
export const unlink = async (...args) => fs.unlinkSync(...args)

// The filter may be async, so it is asked about every file before the copying starts.
export async function cp(source, target, options = {}) {
  if (!options.filter) return fs.cpSync(source, target, options)
  const wanted = new Set()
  async function visit(from, to) {
    if (!(await options.filter(from, to))) return
    wanted.add(from)
    if (!(options.dereference ? fs.statSync : fs.lstatSync)(from).isDirectory()) return
    for (const name of fs.readdirSync(from)) await visit(join(from, name), join(to, name))
  }
  await visit(...[source, target].map((path) => (path instanceof URL ? fileURLToPath(path) : path)))
  fs.cpSync(source, target, { ...options, filter: (from) => wanted.has(from) })
}

export { self as default }
