(function (host) {
  function show(value) {
    if (typeof value !== 'object' || value === null || value instanceof Error || value instanceof RegExp) return String(value)
    try {
      return JSON.stringify(value, (_, part) => (part instanceof Map || part instanceof Set ? [...part] : part))
    } catch {
      return String(value)
    }
  }

  function log(...values) {
    const words = []
    if (typeof values[0] === 'string') {
      const format = values.shift()
      words.push(format.replace(/%[sdifjoO]/g, (sign) => (values.length > 0 ? show(values.shift()) : sign)))
    }
    host.print([...words, ...values.map(show)].join(' ') + '\n')
  }

  return { console: { log, info: log, warn: log, error: log, debug: log, dir: log, table: log, trace: log } }
})
