import * as self from 'fs'
import { join } from 'path'
import { fileURLToPath } from 'url'

export * as promises from 'fs/promises'
export const constants = { F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1 }

function pathOf(path) {
  if (path instanceof URL) return fileURLToPath(path)
  if (typeof path !== 'string' || path === '') throw new TypeError(`a path must be a string or a URL, not ${JSON.stringify(path)}`)
  return path
}

const optionsOf = (options) => (typeof options === 'string' ? { encoding: options } : options ?? {})

const described = (entry) => ({
  ...entry,
  isFile: () => entry.kind === 'file',
  isDirectory: () => entry.kind === 'directory',
  isSymbolicLink: () => entry.kind === 'link',
})

export function readFileSync(path, options) {
  const data = Buffer.from(__host.readFile(pathOf(path)))
  const { encoding } = optionsOf(options)
  return encoding ? data.toString(encoding) : data
}

export function writeFileSync(path, data, options) {
  const { encoding, flag = 'w', mode = 0o666 } = optionsOf(options)
  if (typeof data !== 'string' && !(data instanceof Uint8Array)) throw new TypeError(`a file takes a string or a Buffer, not ${data}`)
  __host.writeFile(pathOf(path), Buffer.from(data, encoding), flag.includes('a'), flag.includes('x'), mode)
}

export function appendFileSync(path, data, options) {
  writeFileSync(path, data, { flag: 'a', ...optionsOf(options) })
}

function inspect(path, follow, options) {
  try {
    const info = __host.stat(pathOf(path), follow)
    return described({ ...info, mtime: new Date(info.mtimeMs) })
  } catch (error) {
    if (error.code !== 'ENOENT' || options?.throwIfNoEntry !== false) throw error
  }
}

export function statSync(path, options) { return inspect(path, true, options) }
export function lstatSync(path, options) { return inspect(path, false, options) }
export function accessSync(path, mode = 0) { __host.access(pathOf(path), mode) }

export function existsSync(path) {
  try {
    accessSync(path)
    return true
  } catch {
    return false
  }
}

export function readdirSync(path, options) {
  const { withFileTypes, recursive } = optionsOf(options)
  const found = []
  const folders = ['']
  for (const folder of folders) {
    const parentPath = join(pathOf(path), folder)
    for (const entry of __host.readdir(parentPath)) {
      found.push(withFileTypes ? described({ ...entry, parentPath, path: parentPath }) : join(folder, entry.name))
      if (recursive && entry.kind === 'directory') folders.push(join(folder, entry.name))
    }
  }
  return found
}

export function mkdirSync(path, options) { (options?.recursive ? __host.mkdirAll : __host.mkdir)(pathOf(path)) }
export function mkdtempSync(prefix) { return __host.mkdtemp(pathOf(prefix)) }
export function realpathSync(path) { return __host.realpath(pathOf(path)) }
export function readlinkSync(path) { return __host.readlink(pathOf(path)) }
export function symlinkSync(target, path) { __host.symlink(pathOf(target), pathOf(path)) }
export function renameSync(from, to) { __host.rename(pathOf(from), pathOf(to)) }
export function chmodSync(path, mode) { __host.chmod(pathOf(path), typeof mode === 'string' ? parseInt(mode, 8) : mode) }
export function unlinkSync(path) { __host.remove(pathOf(path)) }
export function rmdirSync(path, options) { rmSync(path, options) }

export function rmSync(path, options) {
  if (lstatSync(path, { throwIfNoEntry: !options?.force })) (options?.recursive ? __host.removeAll : __host.remove)(pathOf(path))
}

export function copyFileSync(from, to) { writeFileSync(to, readFileSync(from), { mode: statSync(from).mode }) }

export function cpSync(from, to, options) {
  const info = lstatSync(from)
  if (info.isDirectory() && !options?.recursive) throw new Error(`${from} is a folder; copy it with { recursive: true }`)
  if (options?.filter && !options.filter(pathOf(from), pathOf(to))) return
  mkdirSync(info.isDirectory() ? to : join(pathOf(to), '..'), { recursive: true })
  if (info.isDirectory()) for (const name of readdirSync(from)) cpSync(join(pathOf(from), name), join(pathOf(to), name), options)
  else if (info.isSymbolicLink()) symlinkSync(readlinkSync(from), to)
  else if (options?.force !== false || !existsSync(to)) copyFileSync(from, to)
}

const withCallback = (fn) => (...args) => {
  const done = args.pop()
  new Promise((resolve) => resolve(fn(...args))).then((value) => done(null, value), done)
}

export const [readFile, writeFile, appendFile, readdir, stat, lstat, access, mkdir, rm, unlink, rename, copyFile] = [
  readFileSync, writeFileSync, appendFileSync, readdirSync, statSync, lstatSync, accessSync, mkdirSync, rmSync, unlinkSync, renameSync, copyFileSync,
].map(withCallback)

export { self as default }
