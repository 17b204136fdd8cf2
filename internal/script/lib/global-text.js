(function (host) {
  const { bytesOfView } = host.loadGlobal('buffer')

  class TextEncoder {
    encoding = 'utf-8'

    encode(text = '') {
      return new Uint8Array(Buffer.from(String(text)))
    }
  }

  class TextDecoder {
    encoding = 'utf-8'
    // The bytes of a character that the last piece of a stream cut short.
    #pending = Buffer.alloc(0)
    #atStart = true

    constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
      if (!/^utf-?8$/i.test(label)) throw new RangeError(`lump does not implement the encoding "${label}"`)
      this.fatal = fatal
      this.ignoreBOM = ignoreBOM
    }

    decode(data = new Uint8Array(), { stream = false } = {}) {
      const bytes = Buffer.concat([this.#pending, bytesOfView(data)])
      const whole = bytes.subarray(0, stream ? host.lengthOfWholeCharacters(bytes) : bytes.length)
      this.#pending = bytes.subarray(whole.length)
      const text = whole.toString()
      if (this.fatal && !whole.equals(Buffer.from(text))) throw new TypeError('The encoded data was not valid for encoding utf-8')
      const dropsMark = this.#atStart && !this.ignoreBOM && text.startsWith('\uFEFF')
      this.#atStart = !stream || (this.#atStart && text === '')
      return dropsMark ? text.slice(1) : text
    }
  }

  const invalid = () => new DOMException('Invalid character', 'InvalidCharacterError')

  function btoa(text) {
    if (/[^\x00-\xff]/.test(text)) throw invalid()
    return Buffer.from(String(text), 'latin1').toString('base64')
  }

  function atob(text) {
    const packed = String(text).replace(/[\t\n\f\r ]/g, '')
    const digits = packed.length % 4 === 0 ? packed.replace(/==?$/, '') : packed
    if (digits.length % 4 === 1 || /[^A-Za-z0-9+/]/.test(digits)) throw invalid()
    return Buffer.from(digits, 'base64').toString('latin1')
  }

  return { TextEncoder, TextDecoder, atob, btoa }
})
