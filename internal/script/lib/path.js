import * as self from 'path'

export const sep = '/'
export const delimiter = ':'

function checked(path) {
  if (typeof path !== 'string') throw new TypeError(`a path must be a string, not ${path}`)
  return path
}

export const isAbsolute = (path) => checked(path).startsWith('/')

export function normalize(path) {
  const kept = []
  for (const part of checked(path).split('/')) {
    if (part === '..' && kept.length > 0 && kept.at(-1) !== '..') kept.pop()
    else if (part !== '' && part !== '.' && !(part === '..' && isAbsolute(path))) kept.push(part)
  }
  const body = (isAbsolute(path) ? '/' : '') + kept.join('/') || '.'
  return path.endsWith('/') && body !== '/' ? body + '/' : body
}

const trimmed = (path) => checked(path).replace(/([^])\/+$/, '$1')

export const join = (...parts) => normalize(parts.map(checked).filter(Boolean).join('/'))
export const resolve = (...parts) => trimmed(normalize(parts.reduce((from, part) => (isAbsolute(part) ? part : `${from}/${part}`), __host.root)))

export function relative(from, to) {
  const [a, b] = [from, to].map((path) => resolve(path).split('/').filter(Boolean))
  let shared = 0
  while (shared < a.length && a[shared] === b[shared]) shared++
  return [...a.slice(shared).fill('..'), ...b.slice(shared)].join('/')
}

export function dirname(path) {
  const end = trimmed(path).lastIndexOf('/')
  if (end === 1 && isAbsolute(path)) return '//'
  return end < 0 ? '.' : path.slice(0, end) || '/'
}

export function basename(path, suffix) {
  if (path === suffix) return ''
  const name = trimmed(path).split('/').pop()
  return suffix && name !== suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name
}

export function extname(path) {
  const name = basename(path)
  const dot = name.lastIndexOf('.')
  return dot > 0 && name !== '..' ? name.slice(dot) : ''
}

export const parse = (path) => ({
  root: isAbsolute(path) ? '/' : '',
  dir: trimmed(path).slice(0, Math.max(trimmed(path).lastIndexOf('/'), isAbsolute(path) ? 1 : 0)),
  base: basename(path),
  ext: extname(path),
  name: basename(path, extname(path)),
})

export function format({ root = '', dir, base, name = '', ext = '' }) {
  const file = base || name + (ext && !ext.startsWith('.') ? '.' : '') + ext
  return !dir || dir === root ? root + file : `${dir}/${file}`
}

export { self as default, self as posix }
