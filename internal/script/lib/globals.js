// The globals of Node that functions may use. Each runtime runs this once, so
// what is costly is made on first use.
(function (host) {
  const lazy = (name, make, on = globalThis) => {
    const keep = (value) => Object.defineProperty(on, name, { value, writable: true, configurable: true, enumerable: true })[name]
    Object.defineProperty(on, name, { get: () => keep(make()), set: keep, configurable: true })
  }
  globalThis.global = globalThis

  lazy('console', () => {
    const show = (value) => {
      if (typeof value !== 'object' || value === null || value instanceof Error || value instanceof RegExp) return String(value)
      try {
        return JSON.stringify(value, (_, v) => (v instanceof Map || v instanceof Set ? [...v] : v))
      } catch {
        return String(value)
      }
    }
    const log = (...values) => {
      const first = values.shift() ?? ''
      const head = typeof first !== 'string' ? show(first) : first.replace(/%[sdifjoO]/g, (sign) => (values.length ? show(values.shift()) : sign))
      host.print([head, ...values.map(show)].join(' ') + '\n')
    }
    return { log, info: log, warn: log, error: log, debug: log, dir: log, table: log, trace: log }
  })

  lazy('process', () => {
    const { env, platform, arch, pid } = host.system()
    const stream = { isTTY: false, write: (text) => (host.print(String(text)), true) }
    return {
      env, platform, arch, pid, argv: ['lump'], versions: {}, stdout: stream, stderr: stream,
      cwd: () => host.root,
      nextTick: (fn, ...args) => queueMicrotask(() => fn(...args)),
      exit(code = 0) {
        throw new Error(`process.exit(${code}) was called; return or throw instead`)
      },
    }
  })

  const timer = (repeats) => (fn, millis, ...args) => {
    const handle = { ref: () => handle, unref: () => handle }
    const start = () => {
      handle.id = host.setTimer(() => (repeats && start(), fn(...args)), Math.max(Number(millis) || 0, 0))
    }
    start()
    return handle
  }
  globalThis.setTimeout = timer(false)
  globalThis.setInterval = timer(true)
  globalThis.setImmediate = (fn, ...args) => setTimeout(fn, 0, ...args)
  globalThis.clearTimeout = globalThis.clearInterval = globalThis.clearImmediate = (handle) => void (handle && host.clearTimer(handle.id))
  globalThis.queueMicrotask = (fn) => void Promise.resolve().then(fn)

  globalThis.structuredClone = function clone(value) {
    if (typeof value !== 'object' || value === null || value instanceof RegExp) return value
    if (value instanceof Date) return new Date(value)
    if (value instanceof Map) return new Map(clone([...value]))
    if (value instanceof Set) return new Set(clone([...value]))
    return Array.isArray(value) ? value.map((item) => clone(item)) : Object.fromEntries(clone(Object.entries(value)))
  }

  lazy('URL', () => host.loadGlobal('URL').URL)
  lazy('URLSearchParams', () => host.loadGlobal('URL').URLSearchParams)
  lazy('Buffer', () => host.loadGlobal('Buffer').Buffer)
})
