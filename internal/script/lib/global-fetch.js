// fetch reads a reply to its end before it resolves, so there are no streams.
(function (host) {
  const { bytesOfView } = host.loadGlobal('buffer')

  function headerName(name) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new TypeError(`"${name}" is an invalid header name`)
    return String(name).toLowerCase()
  }

  function headerValue(value) {
    const text = String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, '')
    // The value is left out of the message, since it may be a token.
    if (/[\0\r\n]|[^\x00-\xff]/.test(text)) throw new TypeError('a header has an invalid value')
    return text
  }

  class Headers {
    #values = new Map()

    constructor(init = {}) {
      for (const pair of Symbol.iterator in init ? init : Object.entries(init)) {
        if (pair.length !== 2) throw new TypeError('each header must be a pair of a name and a value')
        this.append(...pair)
      }
    }

    append(name, value) { this.#values.set(headerName(name), [...(this.#values.get(headerName(name)) ?? []), headerValue(value)]) }
    set(name, value) { this.#values.set(headerName(name), [headerValue(value)]) }
    delete(name) { this.#values.delete(headerName(name)) }
    has(name) { return this.#values.has(headerName(name)) }
    get(name) { return this.#values.get(headerName(name))?.join(headerName(name) === 'cookie' ? '; ' : ', ') ?? null }
    getSetCookie() { return [...(this.#values.get('set-cookie') ?? [])] }

    *entries() {
      for (const name of [...this.#values.keys()].sort()) {
        for (const value of name === 'set-cookie' ? this.getSetCookie() : [this.get(name)]) yield [name, value]
      }
    }

    *keys() { for (const [name] of this) yield name }
    *values() { for (const [, value] of this) yield value }
    [Symbol.iterator]() { return this.entries() }
    forEach(fn, self) { for (const [name, value] of this) fn.call(self, value, name, this) }
  }

  // Returns the bytes of a body, and gives headers its type if they have none.
  function bytesOfBody(body, headers) {
    if (body === null || body === undefined) return Buffer.alloc(0)
    if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return Buffer.from(bytesOfView(body))
    if (!headers.has('content-type')) {
      headers.set('content-type', `${body instanceof URLSearchParams ? 'application/x-www-form-urlencoded' : 'text/plain'};charset=UTF-8`)
    }
    return Buffer.from(String(body))
  }

  class Response {
    url = ''
    redirected = false
    bodyUsed = false
    #bytes

    constructor(body, init) {
      const { status = 200, statusText = '', headers } = init ?? {}
      // The standard takes any value for a number of 16 bits.
      this.status = status & 0xffff
      this.statusText = String(statusText)
      if (this.status < 200 || this.status > 599) throw new RangeError(`the status of a Response must be from 200 to 599, not ${status}`)
      if (/[^\t\x20-\x7e\x80-\xff]/.test(this.statusText)) throw new TypeError('the statusText of a Response has an invalid character')
      if (body != null && [204, 205, 304].includes(this.status)) throw new TypeError(`a Response with the status ${status} cannot have a body`)
      this.headers = new Headers(headers)
      this.#bytes = bytesOfBody(body, this.headers)
    }

    static json(value, init) {
      const response = new Response(Buffer.from(JSON.stringify(value)), init)
      if (!response.headers.has('content-type')) response.headers.set('content-type', 'application/json')
      return response
    }

    get ok() { return this.status >= 200 && this.status < 300 }

    get body() {
      throw new Error('lump does not implement streams; read the reply with text(), json() or arrayBuffer()')
    }

    #checkUnread() {
      if (this.bodyUsed) throw new TypeError('Body is unusable: Body has already been read')
    }

    async arrayBuffer() {
      this.#checkUnread()
      this.bodyUsed = true
      return new Uint8Array(this.#bytes).buffer
    }

    async text() { return new TextDecoder().decode(await this.arrayBuffer()) }
    async json() { return JSON.parse(await this.text()) }

    clone() {
      this.#checkUnread()
      return responseOf(this.#bytes, this)
    }
  }

  // A server may send a status that the constructor refuses.
  function responseOf(bytes, { status, statusText, headers, url, redirected }) {
    return Object.assign(new Response(bytes, { headers }), { status, statusText, url, redirected })
  }

  function requestOf(resource, { method = 'GET', headers: given, body, redirect = 'follow', ...options }) {
    const unknown = ['dispatcher', 'integrity', 'referrer'].find((option) => options[option])
    if (unknown) throw new Error(`lump does not implement the option "${unknown}" of fetch`)
    if (!['follow', 'manual', 'error'].includes(redirect)) throw new TypeError('the option "redirect" of fetch must be "follow", "manual" or "error"')
    const url = new URL(resource)
    if (url.username || url.password) throw new TypeError('Request cannot be constructed from a URL that includes credentials')
    url.hash = ''
    const verb = /^(delete|get|head|options|post|put)$/i.test(method) ? method.toUpperCase() : method
    if (body != null && (verb === 'GET' || verb === 'HEAD')) throw new TypeError('Request with GET/HEAD method cannot have body.')
    const headers = new Headers(given)
    const bytes = bytesOfBody(body, headers)
    if (!headers.has('accept')) headers.set('accept', '*/*')
    return { Method: verb, URL: url.href, Headers: [...headers], Body: bytes, Redirect: redirect }
  }

  // The error is made at the call, so that its stack has the caller's line.
  function fetch(resource, init) {
    const failure = new TypeError('fetch failed')
    return new Promise((resolve, reject) => {
      const signal = init?.signal
      signal?.throwIfAborted()
      const cancel = host.fetch(requestOf(resource, init ?? {}), (error, reply) => {
        if (error) return reject(Object.assign(failure, { cause: error }))
        resolve(responseOf(reply.body, reply))
      })
      signal?.addEventListener('abort', () => {
        reject(signal.reason)
        cancel()
      })
    })
  }

  return { fetch, Headers, Response }
})
