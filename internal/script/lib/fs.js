import * as self from 'fs'
import { dirname, join, resolve } from 'path'
import { fileURLToPath } from 'url'

export * as promises from 'fs/promises'

const portableConstants = {
  F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1,
  COPYFILE_EXCL: 1, COPYFILE_FICLONE: 2, COPYFILE_FICLONE_FORCE: 4,
  S_IFMT: 0o170000, S_IFSOCK: 0o140000, S_IFLNK: 0o120000, S_IFREG: 0o100000,
  S_IFBLK: 0o60000, S_IFDIR: 0o40000, S_IFCHR: 0o20000, S_IFIFO: 0o10000,
  S_IRWXU: 0o700, S_IRUSR: 0o400, S_IWUSR: 0o200, S_IXUSR: 0o100,
  S_IRWXG: 0o70, S_IRGRP: 0o40, S_IWGRP: 0o20, S_IXGRP: 0o10,
  S_IRWXO: 0o7, S_IROTH: 0o4, S_IWOTH: 0o2, S_IXOTH: 0o1,
}

// No call here takes Node's other constants. If one were undefined, it would count as 0 among flags.
export const constants = new Proxy(portableConstants, {
  get(known, name) {
    if (/^(O|UV)_/.test(String(name))) throw new Error(`lump does not implement fs.constants.${name}; give a file's flags as a string, such as "wx"`)
    return known[name]
  },
})

function pathOf(path) {
  if (path instanceof URL) return fileURLToPath(path)
  if (typeof path !== 'string' || path === '') throw new TypeError(`a path must be a string or a URL, not ${JSON.stringify(path)}`)
  return path
}

const optionsOf = (options) => (typeof options === 'string' ? { encoding: options } : options ?? {})

// Go would take anything that is no number for 0, a mode that locks everyone out.
function modeOf(mode) {
  if (typeof mode === 'string' && /^[0-7]+$/.test(mode)) return parseInt(mode, 8)
  if (Number.isInteger(mode) && mode >= 0) return mode
  throw new TypeError(`a mode must be a number or a string of octal digits, not ${JSON.stringify(mode)}`)
}

// Gives the name of a file in the encoding that the options ask for.
function encoded(name, options) {
  const { encoding } = optionsOf(options)
  if (!encoding) return name
  return encoding === 'buffer' ? Buffer.from(name) : Buffer.from(name).toString(encoding)
}

class Entry {
  #kind

  constructor(kind, fields) {
    this.#kind = kind
    Object.assign(this, fields)
  }

  isFile() { return this.#kind === 'file' }
  isDirectory() { return this.#kind === 'directory' }
  isSymbolicLink() { return this.#kind === 'link' }
}

class Stats extends Entry {
  constructor(info) {
    super({ 0o100000: 'file', 0o040000: 'directory', 0o120000: 'link' }[info.mode & 0o170000], info)
    for (const name of ['atime', 'mtime', 'ctime']) this[name] = new Date(Math.round(info[`${name}Ms`]))
  }

  get birthtime() { throw new Error('lump does not tell when a file was made; use mtime') }
  get birthtimeMs() { return this.birthtime }
}

export function readFileSync(path, options) {
  const { encoding, flag = 'r' } = optionsOf(options)
  if (!/^(r|[wa].*\+)/.test(flag)) throw new Error(`lump cannot read a file with the flag "${flag}"`)
  // Opening with these flags makes the file, or empties it.
  if (!/^(r|as?\+)/.test(flag) || (flag.startsWith('a') && !existsSync(path))) writeFileSync(path, '', { flag })
  const data = Buffer.from(__host.readFile(pathOf(path)))
  return encoding ? data.toString(encoding) : data
}

export function writeFileSync(path, data, options) {
  const { encoding, flag = 'w', mode } = optionsOf(options)
  if (!/^([wa][xs]?\+?|rs?\+)$/.test(flag)) throw new Error(`lump cannot write a file with the flag "${flag}"`)
  if (typeof data !== 'string' && !(data instanceof Uint8Array)) throw new TypeError(`a file takes a string or a Buffer, not ${data}`)
  __host.writeFile(pathOf(path), Buffer.from(data, encoding), flag, modeOf(mode ?? 0o666))
}

export function appendFileSync(path, data, options) {
  const { flag, ...rest } = optionsOf(options)
  writeFileSync(path, data, { ...rest, flag: flag || 'a' })
}

// With throwIfNoEntry: false, it gives nothing for a path that is missing.
function inspect(path, follow, options) {
  if (options?.bigint) throw new Error('lump does not implement the option "bigint" of fs')
  try {
    return new Stats(__host.stat(pathOf(path), follow))
  } catch (error) {
    const isMissing = error.code === 'ENOENT' || error.code === 'ENOTDIR'
    if (!isMissing || options?.throwIfNoEntry !== false) throw error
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
    const parentPath = folder ? join(pathOf(path), folder) : pathOf(path)
    for (const entry of __host.readdir(parentPath)) {
      found.push(withFileTypes ? new Entry(entry.kind, { name: encoded(entry.name, options), parentPath, path: parentPath }) : encoded(join(folder, entry.name), options))
      if (!recursive) continue
      const followsLink = entry.kind === 'link' && !withFileTypes && existsSync(`${parentPath}/${entry.name}/`)
      if (entry.kind === 'directory' || followsLink) folders.push(join(folder, entry.name))
    }
  }
  return found
}

// With "recursive", it returns the outermost folder that it made.
export function mkdirSync(path, options) {
  const { recursive, mode: given } = typeof options === 'object' ? options ?? {} : { mode: options }
  const mode = modeOf(given ?? 0o777)
  const isInTheWay = recursive && existsSync(path) && !statSync(path).isDirectory()
  if (!recursive || isInTheWay) return __host.mkdir(pathOf(path), mode)
  let outermost
  for (let folder = pathOf(path); !existsSync(folder) && folder !== outermost; folder = dirname(folder)) outermost = folder
  __host.mkdirAll(pathOf(path), mode)
  return outermost
}

export function mkdtempSync(prefix) {
  const path = pathOf(prefix) + __host.randomUUID().slice(0, 6)
  mkdirSync(path, 0o700)
  return path
}

export function realpathSync(path, options) {
  return encoded(__host.realpath(pathOf(path)), options)
}

export function readlinkSync(path, options) {
  return encoded(__host.readlink(pathOf(path)), options)
}

export function symlinkSync(target, path) { __host.symlink(pathOf(target), pathOf(path)) }
export function renameSync(from, to) { __host.rename(pathOf(from), pathOf(to)) }
export function chmodSync(path, mode) { __host.chmod(pathOf(path), modeOf(mode)) }
export function unlinkSync(path) { __host.unlink(pathOf(path)) }

export function rmdirSync(path, options) {
  if (options?.recursive && lstatSync(path).isDirectory()) rmSync(path, options)
  else __host.rmdir(pathOf(path))
}

export function rmSync(path, options) {
  let info
  try {
    info = lstatSync(path)
  } catch (error) {
    if (options?.force && error.code === 'ENOENT') return
    throw error
  }
  if (info.isDirectory() && !options?.recursive) throw Object.assign(new Error(`${path} is a folder; remove it with { recursive: true }`), { code: 'ERR_FS_EISDIR' })
  __host.removeAll(pathOf(path))
}

export function copyFileSync(from, to, flags = 0) {
  if (flags & constants.COPYFILE_FICLONE_FORCE) throw new Error('lump does not implement COPYFILE_FICLONE_FORCE; use COPYFILE_FICLONE')
  const mode = statSync(from).mode & 0o777
  writeFileSync(to, readFileSync(from), { mode, flag: flags & constants.COPYFILE_EXCL ? 'wx' : 'w' })
  chmodSync(to, mode)
}

export function cpSync(source, target, options = {}) {
  const { recursive, filter, dereference, verbatimSymlinks, preserveTimestamps, errorOnExist, force = true } = options
  const [from, to] = [pathOf(source), pathOf(target)]
  const isWanted = filter ? filter(from, to) : true
  if (isWanted instanceof Promise) throw new Error('the filter of cpSync cannot be async; use cp of fs/promises')
  if (!isWanted) return
  const info = inspect(from, dereference)
  if (info.isDirectory() && !recursive) throw new Error(`${from} is a folder; copy it with { recursive: true }`)
  if (`${resolve(to)}/`.startsWith(`${resolve(from)}/`)) throw new Error(`${from} cannot be copied into itself`)
  mkdirSync(info.isDirectory() ? to : dirname(to), { recursive: true })
  const existing = lstatSync(to, { throwIfNoEntry: false })
  if (info.isDirectory()) {
    for (const name of readdirSync(from)) cpSync(join(from, name), join(to, name), options)
  } else if (info.isSymbolicLink()) {
    const linked = verbatimSymlinks ? readlinkSync(from) : resolve(dirname(from), readlinkSync(from))
    if (existing?.isSymbolicLink()) unlinkSync(to)
    symlinkSync(linked, to)
  } else if (force || errorOnExist || !existing) {
    // The target is removed first, so a source that cannot be read must fail before that.
    accessSync(from, constants.R_OK)
    if (existing?.isFile() && realpathSync(from) === realpathSync(to)) throw new Error(`${from} cannot be copied onto itself`)
    // A link in the target's place is replaced, and the file that it leads to stays as it is.
    if (existing && force) unlinkSync(to)
    copyFileSync(from, to, constants.COPYFILE_EXCL)
    if (preserveTimestamps) __host.setTimes(to, info.atime.getTime(), info.mtime.getTime())
  }
}

const withCallback = (fn) => (...args) => {
  const done = args.pop()
  if (typeof done !== 'function') throw new TypeError('the last argument must be a callback; use fs/promises to await a result')
  new Promise((resolve) => resolve(fn(...args))).then((value) => done(null, value), done)
}

export const [readFile, writeFile, appendFile, readdir, stat, lstat, access, mkdir, rm, unlink, rename, copyFile] = [
  readFileSync, writeFileSync, appendFileSync, readdirSync, statSync, lstatSync, accessSync, mkdirSync, rmSync, unlinkSync, renameSync, copyFileSync,
].map(withCallback)

export { self as default }
