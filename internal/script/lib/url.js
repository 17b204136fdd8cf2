import { resolve } from 'path'
import * as self from 'url'

export const URL = globalThis.URL
export const URLSearchParams = globalThis.URLSearchParams

export function fileURLToPath(url) {
  const { protocol, host, pathname } = new URL(url)
  if (protocol !== 'file:' || host !== '' || /%2f/i.test(pathname)) throw new TypeError(`${url} is not the file: URL of a path`)
  return decodeURIComponent(pathname)
}

export function pathToFileURL(path) {
  const absolute = resolve(path)
  const escaped = absolute.replace(/[%\\\t\n\r ?#^|[\]]/g, encodeURIComponent).replaceAll('~', '%7E')
  return new URL('file://' + escaped + (path.endsWith('/') && absolute !== '/' ? '/' : ''))
}

export { self as default }
