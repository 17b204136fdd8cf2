// The globals of Node that functions may use. Each runtime runs this once, so all
// but the timers are in files named global-*.js, which are loaded on first use.
(function (host) {
  globalThis.global = globalThis

  const namesByFile = {
    abort: ['AbortController', 'AbortSignal', 'DOMException'],
    buffer: ['Buffer'],
    clone: ['structuredClone'],
    console: ['console'],
    crypto: ['crypto'],
    fetch: ['fetch', 'Headers', 'Response'],
    process: ['process', 'performance'],
    text: ['TextEncoder', 'TextDecoder', 'atob', 'btoa'],
    url: ['URL', 'URLSearchParams'],
  }
  for (const file in namesByFile) {
    for (const name of namesByFile[file]) {
      const keep = (value) => Object.defineProperty(globalThis, name, { value, writable: true, configurable: true, enumerable: true })[name]
      Object.defineProperty(globalThis, name, { get: () => keep(host.loadGlobal(file)[name]), set: keep, configurable: true })
    }
  }

  // The engine has these methods too, but passes over their locale and options.
  const replace = (owner, method, name) => {
    owner[method] = function (...args) {
      return host.loadGlobal('locale')[name](this, ...args)
    }
  }
  replace(String.prototype, 'localeCompare', 'compare')
  replace(Number.prototype, 'toLocaleString', 'formatNumber')
  replace(String.prototype, 'toLocaleLowerCase', 'lowerCase')
  replace(String.prototype, 'toLocaleUpperCase', 'upperCase')
  replace(BigInt.prototype, 'toLocaleString', 'formatBigInt')
  replace(Array.prototype, 'toLocaleString', 'formatList')
  replace(Date.prototype, 'toLocaleString', 'formatDateAndTime')
  replace(Date.prototype, 'toLocaleDateString', 'formatDate')
  replace(Date.prototype, 'toLocaleTimeString', 'formatTime')

  function refuseNumber() {
    throw new Error('lump gives a timer no number; keep the timer itself to clear it')
  }

  function schedule(fn, args, millis, repeats) {
    if (typeof fn !== 'function') throw new TypeError('a timer takes a function')
    const handle = { ref: () => handle, unref: () => handle, valueOf: refuseNumber }
    const start = () => {
      handle.id = host.setTimer(() => {
        if (repeats) start()
        fn(...args)
      }, millis)
    }
    start()
    return handle
  }
  // As in Node, a delay that is out of range counts as the shortest.
  const delayOf = (millis) => (millis >= 1 && millis < 2 ** 31 ? Number(millis) : 1)
  globalThis.setTimeout = (fn, millis, ...args) => schedule(fn, args, delayOf(millis), false)
  globalThis.setInterval = (fn, millis, ...args) => schedule(fn, args, delayOf(millis), true)
  globalThis.setImmediate = (fn, ...args) => schedule(fn, args, 0, false)
  globalThis.clearTimeout = globalThis.clearInterval = globalThis.clearImmediate = (handle) => void (handle && host.clearTimer(handle.id))
  globalThis.queueMicrotask = (fn) => void Promise.resolve().then(fn)
})
