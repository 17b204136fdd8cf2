(function (host) {
  const { env: variables, platform, arch, pid } = host.system()
  const env = new Proxy(variables, {
    set(_, name, value) {
      if (variables[name] !== String(value)) host.envChanged(name)
      variables[name] = String(value)
      return true
    },
    deleteProperty(_, name) {
      if (name in variables) host.envChanged(name)
      return delete variables[name]
    },
  })
  const stream = {
    isTTY: false,
    write(text, ...rest) {
      host.print(String(text))
      const callback = rest.find((arg) => typeof arg === 'function')
      if (callback) queueMicrotask(() => callback())
      return true
    },
  }

  const process = {
    env, platform, arch, pid,
    argv: ['lump'],
    versions: {},
    stdout: stream,
    stderr: stream,
    cwd: () => host.root,
    nextTick: (fn, ...args) => queueMicrotask(() => fn(...args)),
    exit(code = 0) {
      throw new Error(`process.exit(${code}) was called; return or throw instead`)
    },
    kill(target, signal = 'SIGTERM') {
      // Anything else would become 0, which stands for lump's own process group.
      if (target != (target | 0) || target === '') throw new TypeError(`process.kill takes the id of a process, not ${target}`)
      host.kill(Number(target), String(signal))
      return true
    },
    loadEnvFile(path = '.env') {
      const file = path instanceof URL ? decodeURIComponent(path.pathname) : path
      // A value is in quotes, which may span lines, or else runs up to a comment.
      const entry = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^#\n]*))/gm
      const loaded = {}
      for (const [, name, double, single, backticks, bare] of String(Buffer.from(host.readFile(file))).replaceAll('\r', '').matchAll(entry)) {
        loaded[name] = double?.replaceAll('\\n', '\n') ?? single ?? backticks ?? bare.trim()
      }
      for (const name in loaded) process.env[name] ??= loaded[name]
    },
  }

  return { process, performance: { now: () => host.uptime() } }
})
