// lump measures a function's memory from outside, many times a second. That is too
// slow for the built-ins that take any amount in one call, so these ask first.
(function (host) {
  const ask = (bytes) => bytes > 1 << 20 && host.reserve(bytes)

  const guardMethod = (owner, name, size) => {
    const original = owner[name]
    owner[name] = {
      [name](...args) {
        ask(size(this, args[0]))
        return original.apply(this, args)
      },
    }[name]
  }
  const bytesPerItem = 16
  guardMethod(String.prototype, 'repeat', (text, count) => text?.length * count)
  guardMethod(String.prototype, 'padStart', (_, length) => Number(length))
  guardMethod(String.prototype, 'padEnd', (_, length) => Number(length))
  guardMethod(Array.prototype, 'fill', (list) => list?.length * bytesPerItem)
  guardMethod(Array, 'from', (_, source) => source?.length * bytesPerItem)

  const guardClass = (name) => {
    const original = globalThis[name]
    const guarded = function (...args) {
      if (typeof args[0] === 'number') ask(args[0] * (original.BYTES_PER_ELEMENT ?? 1))
      return Reflect.construct(original, args, new.target)
    }
    Object.setPrototypeOf(guarded, original)
    Object.defineProperty(guarded, 'name', { value: name })
    guarded.prototype = original.prototype
    guarded.prototype.constructor = guarded
    globalThis[name] = guarded
  }
  guardClass('ArrayBuffer')
  for (const element of ['Int8', 'Uint8', 'Uint8Clamped', 'Int16', 'Uint16', 'Int32', 'Uint32', 'Float32', 'Float64', 'BigInt64', 'BigUint64']) {
    guardClass(element + 'Array')
  }
})
