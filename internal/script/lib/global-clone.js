(function () {
  // copies has the copy of each object so far, so that shared and circular references stay so.
  function clone(value, copies) {
    if (typeof value === 'function' || typeof value === 'symbol') refuse(value)
    if (typeof value !== 'object' || value === null) return value
    if (copies.has(value)) return copies.get(value)
    const copy = emptyCopy(value, copies)
    copies.set(value, copy)
    if (value instanceof Map) {
      value.forEach((item, key) => copy.set(clone(key, copies), clone(item, copies)))
    } else if (value instanceof Set) {
      value.forEach((item) => copy.add(clone(item, copies)))
    } else if (value instanceof Error) {
      for (const key of ['stack', 'cause'].filter((key) => key in value)) {
        Object.defineProperty(copy, key, { value: clone(value[key], copies), writable: true, configurable: true })
      }
    } else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
      for (const key of Object.keys(value)) {
        Object.defineProperty(copy, key, { value: clone(value[key], copies), writable: true, enumerable: true, configurable: true })
      }
    }
    return copy
  }

  // Returns a copy without the members, if the value has any.
  function emptyCopy(value, copies) {
    if (Array.isArray(value)) return new Array(value.length)
    if (value instanceof Map) return new Map()
    if (value instanceof Set) return new Set()
    if (value instanceof Date) return new Date(value)
    if (value instanceof RegExp) return new RegExp(value)
    if (value instanceof ArrayBuffer) return value.slice(0)
    if (value instanceof Error) {
      const kind = [TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError].find(({ name }) => name === value.name) ?? Error
      return new kind(value.message)
    }
    if (ArrayBuffer.isView(value)) {
      return new globalThis[value[Symbol.toStringTag]](clone(value.buffer, copies), value.byteOffset, value.length ?? value.byteLength)
    }
    if (Object.prototype.toString.call(value) !== '[object Object]') refuse(value)
    return {}
  }

  function refuse(value) {
    throw new DOMException(`${String(value)} could not be cloned.`, 'DataCloneError')
  }

  function structuredClone(value, options) {
    if (options?.transfer?.length > 0) throw new Error('lump does not implement the option "transfer" of structuredClone')
    return clone(value, new Map())
  }

  return { structuredClone }
})
