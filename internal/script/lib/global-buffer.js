// Buffer is that of goja_nodejs, with what it lacks. The library takes an encoding
// that it does not know for UTF-8, so encodings are checked here. It also inherits
// methods such as includes from Uint8Array, where they treat a string as a number
// and give a wrong answer with no error, so they are replaced here.
(function (host) {
  const library = host.bufferLibrary()

  // Node's names of encodings, and the library's. It has neither latin1 nor ascii.
  const encodings = new Map([
    ['utf8', 'utf8'], ['hex', 'hex'], ['base64', 'base64'], ['base64url', 'base64Url'],
    ['latin1', 'latin1'], ['binary', 'latin1'], ['ascii', 'ascii'],
  ])

  function encodingNamed(name) {
    const encoding = encodings.get((name || 'utf8').toLowerCase().replace('-', ''))
    if (!encoding) throw new Error(`lump does not implement the encoding "${name}"`)
    return encoding
  }

  const asBuffer = (bytes) => Object.setPrototypeOf(bytes, Buffer.prototype)
  const isOneByte = (encoding) => encoding === 'latin1' || encoding === 'ascii'
  const bytesOf = (value, encoding) => Buffer.from(typeof value === 'number' ? [value] : value, encoding)

  // Reads the optional (offset, encoding) of a search. A negative offset counts from the end.
  function searchOptions(buffer, args, defaultOffset) {
    const [given, encoding] = typeof args[0] === 'string' ? [undefined, args[0]] : args
    const offset = Number.isNaN(Number(given)) ? defaultOffset : Math.trunc(given)
    return { offset: offset < 0 ? buffer.length + offset : offset, encoding }
  }

  class Buffer extends Uint8Array {
    static from(data, ...rest) {
      if (data instanceof ArrayBuffer) return new Buffer(data, ...rest)
      if (data?.type === 'Buffer' && Array.isArray(data.data)) return new Buffer(data.data)
      if (data instanceof Uint8Array) return new Buffer(data)
      if (typeof data !== 'string') return asBuffer(library.Buffer.from(data))
      const encoding = encodingNamed(rest[0])
      if (isOneByte(encoding)) return new Buffer(data.split('').map((character) => character.charCodeAt(0)))
      // Node passes over what is no digit of base64, and the library stops there.
      return asBuffer(library.Buffer.from(encoding.startsWith('base64') ? data.replace(/[^\w+/=-]/g, '') : data, encoding))
    }

    static alloc(size, value = 0, encoding) {
      if (typeof size !== 'number') throw new TypeError('the size of a Buffer must be a number')
      return value === 0 ? new Buffer(size) : new Buffer(size).fill(value, 0, size, encoding)
    }

    static allocUnsafe(size) {
      return Buffer.alloc(size)
    }

    static compare(a, b) {
      return host.compare(bytesOfView(a), bytesOfView(b))
    }

    static concat(...args) {
      return asBuffer(library.Buffer.concat(...args))
    }

    static isBuffer(value) {
      return value instanceof Buffer
    }

    static byteLength(data, encoding) {
      return typeof data === 'string' ? Buffer.from(data, encoding).length : bytesOfView(data).length
    }

    toString(name, start = 0, end = this.length) {
      const encoding = encodingNamed(name)
      if (!isOneByte(encoding)) return super.toString(encoding, start, end)
      const mask = encoding === 'ascii' ? 0x7f : 0xff
      return Array.from(this.subarray(Math.max(start, 0), Math.max(end, 0)), (byte) => String.fromCharCode(byte & mask)).join('')
    }

    // Takes (text, offset, length, encoding), of which each but the first may be left out.
    write(text, ...args) {
      const encoding = encodingNamed(args.find((arg) => typeof arg === 'string'))
      const [offset = 0, length = Infinity] = args.filter((arg) => typeof arg === 'number')
      if (offset < 0 || offset > this.length) throw new RangeError('the offset is outside the Buffer')
      const fitting = Buffer.from(text, encoding).subarray(0, Math.min(length, this.length - offset))
      const count = encoding === 'utf8' ? host.lengthOfWholeCharacters(fitting) : fitting.length
      return fitting.copy(this, offset, 0, count)
    }

    copy(target, targetStart = 0, start = 0, end = this.length) {
      if (Math.min(targetStart, start, end) < 0) throw new RangeError('a position in a Buffer cannot be negative')
      const part = this.subarray(start, end).subarray(0, Math.max(target.length - targetStart, 0))
      if (part.length > 0) target.set(part, targetStart)
      return part.length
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
      if (pattern.length === 0 && value !== '') throw new TypeError('the value to fill a Buffer with has no bytes')
      const [start = 0, end = this.length] = args.filter((arg) => typeof arg === 'number')
      if (start < 0 || end < 0 || end > this.length) throw new RangeError('the part to fill is outside the Buffer')
      const part = this.subarray(start, end)
      for (let i = 0; i < part.length; i++) part[i] = pattern[i % pattern.length]
      return this
    }
  }
  Object.setPrototypeOf(Buffer.prototype, library.Buffer.prototype)

  // Returns the bytes behind an ArrayBuffer or any view of one, without copying them.
  function bytesOfView(data) {
    if (data instanceof ArrayBuffer) return new Buffer(data)
    if (ArrayBuffer.isView(data)) return new Buffer(data.buffer, data.byteOffset, data.byteLength)
    throw new TypeError(`the data must be a Buffer, an ArrayBuffer or a typed array, not ${typeof data}`)
  }

  return { Buffer, bytesOfView }
})
