import * as self from 'child_process'
import { fileURLToPath } from 'url'

// Takes the arguments of execFile, of which all but the first are optional.
function parse(file, rest, defaults) {
  const args = rest.find(Array.isArray) ?? []
  const options = { ...defaults, ...rest.find((arg) => arg && typeof arg === 'object' && !Array.isArray(arg)) }
  const shown = [file, ...args].join(' ')
  const { shell, cwd = '', env = process.env, stdio } = options
  const request = {
    Argv: shell ? [shell === true ? '/bin/sh' : shell, '-c', shown] : [file, ...args].map(String),
    Dir: cwd instanceof URL ? fileURLToPath(cwd) : cwd,
    Env: Object.entries(env).filter(([, value]) => value !== undefined).map(([name, value]) => `${name}=${value}`),
    Input: String(options.input ?? ''),
    Millis: options.timeout ?? 0,
    Inherit: stdio === 'inherit' || stdio?.[1] === 'inherit',
  }
  return { request, options, shown, callback: rest.find((arg) => typeof arg === 'function') }
}

function outcome({ status, signal = null, code, stdout, stderr }, { options: { encoding }, shown }) {
  const read = (data) => (encoding && encoding !== 'buffer' ? Buffer.from(data).toString(encoding) : Buffer.from(data))
  const result = { status, signal, stdout: read(stdout), stderr: read(stderr) }
  if (code) result.error = Object.assign(new Error(`spawn ${shown} ${code}`), { code })
  return result
}

const failure = (result, { shown }) =>
  result.status === 0 ? null : Object.assign(result.error ?? new Error(`Command failed: ${shown}\n${result.stderr}`.trim()), result, { error: undefined })

const runSync = (child) => outcome(__host.spawnSync(child.request), child)

function output(child) {
  const result = runSync(child)
  if (result.status !== 0) throw failure(result, child)
  return result.stdout
}

export const spawnSync = (file, ...rest) => runSync(parse(file, rest))
export const execFileSync = (file, ...rest) => output(parse(file, rest))
export const execSync = (script, ...rest) => output(parse(script, rest, { shell: true }))

class Emitter {
  listeners = {}
  on(event, listener) {
    (this.listeners[event] ??= []).push(listener)
    return this
  }
  once(event, listener) { return this.on(event, listener) }
  emit(event, ...args) { this.listeners[event]?.forEach((listener) => listener(...args)) }
  setEncoding(encoding) { return Object.assign(this, { encoding }) }
}

// The output of a child arrives in one piece, when it ends.
function start(child, awaited) {
  const handle = Object.assign(new Emitter(), { stdout: new Emitter(), stderr: new Emitter(), unref() {} })
  handle.kill = __host.spawn({ ...child.request, Awaited: awaited }, (end) => {
    const result = outcome(end, child)
    for (const name of ['stdout', 'stderr']) {
      const stream = handle[name]
      if (result[name].length > 0) stream.emit('data', stream.encoding ? result[name].toString(stream.encoding) : result[name])
      stream.emit('end')
    }
    if (result.error) handle.emit('error', result.error)
    for (const event of ['exit', 'close']) handle.emit(event, result.status, result.signal)
    const error = failure(result, child)
    child.callback?.(error && Object.assign(error, { code: error.code ?? result.status }), result.stdout, result.stderr)
  })
  return handle
}

function promising(fn) {
  fn[Symbol.for('nodejs.util.promisify.custom')] = (...args) =>
    new Promise((resolve, reject) => fn(...args, (error, stdout, stderr) => (error ? reject(error) : resolve({ stdout, stderr }))))
  return fn
}

export const spawn = (file, ...rest) => start(parse(file, rest), false)
export const execFile = promising((file, ...rest) => start(parse(file, rest, { encoding: 'utf8' }), true))
export const exec = promising((script, ...rest) => start(parse(script, rest, { encoding: 'utf8', shell: true }), true))

export { self as default }
