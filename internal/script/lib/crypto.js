import * as self from 'crypto'

const { bytesOfView } = __host.loadGlobal('buffer')
const bytesOf = (data, encoding) => (typeof data === 'string' ? Buffer.from(data, encoding) : Buffer.from(bytesOfView(data)))

export const webcrypto = __host.loadGlobal('crypto').crypto
export const { getRandomValues, randomUUID, subtle } = webcrypto

// It gathers the data, and has sum digest all of it at the end.
class Hash {
  #sum
  #pieces = []

  constructor(sum) {
    sum(Buffer.alloc(0)) // An unknown algorithm is an error at once.
    this.#sum = sum
  }

  update(data, encoding) {
    this.#checkOpen()
    this.#pieces.push(bytesOf(data, encoding))
    return this
  }

  digest(encoding) {
    this.#checkOpen()
    const sum = Buffer.from(this.#sum(Buffer.concat(this.#pieces)))
    this.#pieces = undefined
    return encoding && encoding !== 'buffer' ? sum.toString(encoding) : sum
  }

  #checkOpen() {
    if (!this.#pieces) throw new Error('Digest already called')
  }
}

export const createHash = (algorithm) => new Hash((data) => __host.digest(algorithm, data))
export const createHmac = (algorithm, key) => new Hash((data) => __host.hmac(algorithm, bytesOf(key), data))
export const hash = (algorithm, data, encoding = 'hex') => createHash(algorithm).update(data).digest(encoding)

// Gives a result as the functions do that take a callback or none.
const deliver = (result, callback) => (callback ? queueMicrotask(() => callback(null, result)) : result)

export function randomBytes(size, callback) {
  const bytes = Buffer.alloc(size)
  __host.fillRandomly(bytes)
  return deliver(bytes, callback)
}

export function randomInt(...args) {
  const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined
  const [min, max] = args.length === 1 ? [0, ...args] : args
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || max <= min) throw new RangeError('randomInt takes two integers, of which the first is less')
  return deliver(min + __host.randomBelow(max - min), callback)
}

export { self as default }
