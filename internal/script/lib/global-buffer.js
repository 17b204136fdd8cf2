// Buffer is that of goja_nodejs, with two additions. The library takes an encoding
// that it does not know for UTF-8, so encodings are checked here. It also inherits
// methods such as includes from Uint8Array, where they treat a string as a number
// and give a wrong answer with no error, so they are replaced here.
(function (library, host) {
  // Node's names of encodings, and the library's. It has no latin1.
  const encodings = new Map([
    ['utf8', 'utf8'], ['hex', 'hex'], ['base64', 'base64'], ['base64url', 'base64Url'],
    ['latin1', 'latin1'], ['binary', 'latin1'], ['ascii', 'latin1'],
  ])

  function encodingNamed(name) {
    const encoding = encodings.get((name ?? 'utf8').toLowerCase().replace('-', ''))
    if (!encoding) throw new Error(`lump does not implement the encoding "${name}"`)
    return encoding
  }

  const asBuffer = (bytes) => Object.setPrototypeOf(bytes, Buffer.prototype)
  const bytesOf = (value, encoding) => Buffer.from(typeof value === 'number' ? [value] : value, encoding)

  // Reads the optional (offset, encoding) of a search. A negative offset counts from the end.
  function searchOptions(buffer, args, defaultOffset) {
    const [offset = defaultOffset, encoding] = typeof args[0] === 'string' ? [undefined, args[0]] : args
    return { offset: offset < 0 ? buffer.length + offset : offset, encoding }
  }

  class Buffer extends Uint8Array {
    static from(data, ...rest) {
      if (typeof data !== 'string') return asBuffer(library.Buffer.from(data instanceof Set ? [...data] : data, ...rest))
      const encoding = encodingNamed(rest[0])
      if (encoding === 'latin1') return new Buffer(data.split('').map((character) => character.charCodeAt(0)))
      return asBuffer(library.Buffer.from(data, encoding))
    }

    static alloc(size, value = 0, encoding) {
      return new Buffer(size).fill(value, 0, size, encoding)
    }

    static concat(...args) {
      return asBuffer(library.Buffer.concat(...args))
    }

    static isBuffer(value) {
      return value instanceof Buffer
    }

    static byteLength(data, encoding) {
      return typeof data === 'string' ? Buffer.from(data, encoding).length : data.byteLength
    }

    toString(name, start = 0, end = this.length) {
      const encoding = encodingNamed(name)
      if (encoding !== 'latin1') return super.toString(encoding, start, end)
      return Array.from(this.subarray(start, end), (byte) => String.fromCharCode(byte)).join('')
    }

    toLocaleString(...args) {
      return this.toString(...args)
    }

    toJSON() {
      return { type: 'Buffer', data: [...this] }
    }

    indexOf(value, ...args) {
      const { offset, encoding } = searchOptions(this, args, 0)
      const start = Math.min(Math.max(offset, 0), this.length)
      const index = host.indexOf(this.subarray(start), bytesOf(value, encoding))
      return index < 0 ? -1 : start + index
    }

    lastIndexOf(value, ...args) {
      const { offset, encoding } = searchOptions(this, args, this.length)
      const wanted = bytesOf(value, encoding)
      return offset < 0 ? -1 : host.lastIndexOf(this.subarray(0, offset + wanted.length), wanted)
    }

    includes(...args) {
      return this.indexOf(...args) >= 0
    }

    // As in Node, a slice shares its bytes with the whole.
    slice(start, end) {
      return this.subarray(start, end)
    }

    fill(value, ...args) {
      const pattern = bytesOf(value, args.find((arg) => typeof arg === 'string'))
      const part = this.subarray(...args.filter((arg) => typeof arg === 'number'))
      for (let i = 0; i < part.length; i++) part[i] = pattern[i % pattern.length]
      return this
    }
  }
  Object.setPrototypeOf(Buffer.prototype, library.Buffer.prototype)

  return { Buffer }
})
