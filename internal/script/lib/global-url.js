// URL keeps the parts that the library whatwg-url gives, and has it make every change.
(function (host) {
  const encode = (text) =>
    encodeURIComponent(String(Buffer.from(text)))
      .replace(/[!'()~]/g, (mark) => '%' + mark.charCodeAt(0).toString(16).toUpperCase())
      .replaceAll('%20', '+')

  // Unlike decodeURIComponent, this accepts a stray "%" and bytes that are not UTF-8.
  const decode = (text) => text.replaceAll('+', ' ').replace(/(%[0-9a-f]{2})+/gi, (run) => String(Buffer.from(run.replaceAll('%', ''), 'hex')))

  const parseQuery = (query) =>
    query.replace(/^\?/, '').split('&').filter(Boolean).map((pair) => {
      const [name, ...value] = pair.split('=')
      return [decode(name), decode(value.join('='))]
    })

  // These are the two halves of the link between a URL and its searchParams.
  const reload = Symbol()
  const listeners = new WeakMap()

  class URLSearchParams {
    #pairs

    constructor(init = '') {
      if (typeof init !== 'object' || init === null) {
        this.#pairs = parseQuery(String(init ?? ''))
        return
      }
      this.#pairs = Array.from(Symbol.iterator in init ? init : Object.entries(init), (pair) => {
        if (typeof pair !== 'object' || [...pair].length !== 2) throw new TypeError('Each query pair must be an iterable [name, value] tuple')
        return [...pair].map(String)
      })
    }

    [reload](query) {
      this.#pairs = parseQuery(query)
    }

    #change(pairs) {
      this.#pairs = pairs
      listeners.get(this)?.()
    }

    #matcher(name, value) {
      return (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value))
    }

    get [Symbol.toStringTag]() { return 'URLSearchParams' }
    get size() { return this.#pairs.length }
    get(name) { return this.getAll(name)[0] ?? null }
    getAll(name) { return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value) }
    has(name, value) { return this.#pairs.some(this.#matcher(name, value)) }
    append(name, value) { this.#change([...this.#pairs, [String(name), String(value)]]) }
    sort() { this.#change(this.#pairs.sort(([a], [b]) => (a > b) - (a < b))) }

    delete(name, value) {
      const matches = this.#matcher(name, value)
      this.#change(this.#pairs.filter((pair) => !matches(pair)))
    }

    set(name, value) {
      const matches = this.#matcher(name)
      const first = this.#pairs.find(matches)
      if (!first) return this.append(name, value)
      first[1] = String(value)
      this.#change(this.#pairs.filter((pair) => pair === first || !matches(pair)))
    }

    *entries() { for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]] }
    *keys() { for (const [name] of this) yield name }
    *values() { for (const [, value] of this) yield value }
    [Symbol.iterator]() { return this.entries() }
    forEach(fn, self) { for (const [name, value] of this) fn.call(self, value, name, this) }
    toString() { return this.#pairs.map((pair) => pair.map(encode).join('=')).join('&') }
  }

  const parse = (text, base) => (base === undefined ? host.parseURL(String(text)) : host.resolveURL(String(text), String(base)))

  class URL {
    #parts
    #params

    constructor(text, base) {
      this.#parts = parse(text, base)
      if (!this.#parts) throw Object.assign(new TypeError(`Invalid URL: ${text}`), { code: 'ERR_INVALID_URL' })
    }

    static canParse(text, base) { return parse(text, base) !== null }
    static parse(text, base) { return URL.canParse(text, base) ? new URL(text, base) : null }

    static {
      for (const part of ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash']) {
        Object.defineProperty(URL.prototype, part, {
          enumerable: true,
          get() { return this.#parts[part] },
          set(value) {
            this.#parts = part === 'href' ? new URL(value).#parts : host.editURL(this.href, part, String(value))
            this.#params?.[reload](this.search)
          },
        })
      }
    }

    get origin() {
      if (this.protocol === 'blob:' && /^https?:/.test(this.pathname)) return URL.parse(this.pathname)?.origin ?? 'null'
      return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : 'null'
    }

    get searchParams() {
      if (!this.#params) {
        this.#params = new URLSearchParams(this.search)
        listeners.set(this.#params, () => (this.#parts = host.editURL(this.href, 'search', String(this.#params))))
      }
      return this.#params
    }

    toString() { return this.href }
    toJSON() { return this.href }
    get [Symbol.toStringTag]() { return 'URL' }
  }

  return { URL, URLSearchParams }
})
