// The globals of Node that functions may use, but for the timers. They are in files
// named global-*.js, which are loaded on first use.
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
})
