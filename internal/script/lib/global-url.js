// URL is that of goja_nodejs, corrected in three places. The library cleans each
// path as if it were a file's, so it drops a trailing slash and resolves "./x" from
// the root. It also leaves the port out of origin, and cuts an IPv6 hostname short.
(function (library, host) {
  const pathnames = new WeakMap()

  class URL extends library.URL {
    constructor(text, base) {
      const { href, pathname } = host.resolveURL(String(text), base === undefined ? '' : String(base))
      super(href)
      pathnames.set(this, pathname)
    }

    get pathname() {
      return pathnames.get(this) || super.pathname
    }

    set pathname(path) {
      const escaped = String(path).replace(/[?#]/g, encodeURIComponent)
      const absolute = escaped.startsWith('/') ? escaped : '/' + escaped
      super.pathname = absolute
      pathnames.set(this, host.resolveURL('file://' + absolute, '').pathname)
    }

    get href() {
      const [, upToQuery, rest] = super.toString().match(/^([^?#]*)(.*)$/)
      const upToPath = upToQuery.slice(0, upToQuery.length - super.pathname.length)
      return upToPath + this.pathname + rest
    }

    set href(text) {
      const { href, pathname } = host.resolveURL(String(text), '')
      super.href = href
      pathnames.set(this, pathname)
    }

    get hostname() {
      return this.host.replace(/:\d+$/, '')
    }

    set hostname(name) {
      super.hostname = name
    }

    get origin() {
      return `${this.protocol}//${this.host}`
    }

    toString() {
      return this.href
    }

    toJSON() {
      return this.href
    }
  }

  return { URL, URLSearchParams: library.URLSearchParams }
})
