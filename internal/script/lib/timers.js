// The timers of Node, on lump's event loop.
(function (host) {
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
