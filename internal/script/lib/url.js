import { resolve } from 'path'
import * as self from 'url'

export const URL = globalThis.URL
export const URLSearchParams = globalThis.URLSearchParams

export function fileURLToPath(url) {
  const { protocol, pathname } = new URL(url)
  if (protocol !== 'file:') throw new TypeError(`${url} is not a file: URL`)
  return decodeURIComponent(pathname)
}

export const pathToFileURL = (path) =>
  new URL('file://' + resolve(path).split('/').map(encodeURIComponent).join('/') + (path.endsWith('/') ? '/' : ''))

export { self as default }
