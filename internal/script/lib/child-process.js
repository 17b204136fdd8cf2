import * as self from 'child_process'
import { Emitter } from 'lump:events'
import { fileURLToPath } from 'url'

// Returns what becomes of stdin, stdout and stderr: each is "pipe", "inherit" or "ignore".
function streamsOf(stdio) {
  const given = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio]
  if (given.slice(3).some((stream) => stream && stream !== 'ignore')) throw new Error('lump gives a child no streams beyond the three standard ones')
  return [0, 1, 2].map((number) => {
    const stream = given[number] ?? 'pipe'
    if ([0, 1, 2, process.stdout, process.stderr].includes(stream)) return 'inherit'
    if (!['pipe', 'inherit', 'ignore'].includes(stream)) throw new Error(`lump does not implement ${JSON.stringify(stream)} as a child's stdio`)
    return stream
  })
}

const isText = ({ encoding }) => encoding && encoding !== 'buffer'
const decoded = (bytes, options) => (isText(options) ? bytes.toString(options.encoding) : bytes)

function inputOf(options) {
  const input = options.input ?? ''
  if (ArrayBuffer.isView(input)) return Buffer.from(input.buffer, input.byteOffset, input.byteLength)
  return Buffer.from(String(input), isText(options) ? options.encoding : 'utf8')
}

// Takes the arguments of execFile, of which all but the first are optional.
// A script always gets a shell, and its option "shell" can only name another.
function parse(file, rest, { isScript, ...defaults } = {}) {
  const args = rest.find(Array.isArray) ?? []
  const options = { ...defaults, ...rest.find((arg) => arg && typeof arg === 'object' && !Array.isArray(arg)) }
  // Each of these is fine as long as it asks for what the child gets anyway.
  const usual = (option) => (option === 'argv0' ? file : __host.user()[option])
  const unknown = ['argv0', 'uid', 'gid'].find((option) => options[option] != null && options[option] !== usual(option))
  if (unknown) throw new Error(`lump does not implement the option "${unknown}" of child_process`)
  const shown = [file, ...args].join(' ')
  const { cwd } = options
  const shell = options.shell || isScript
  const [, stdout, stderr] = streamsOf(options.stdio ?? 'pipe')
  const request = {
    Argv: shell ? [shell === true ? '/bin/sh' : shell, '-c', shown] : [file, ...args].map(String),
    Dir: cwd instanceof URL ? fileURLToPath(cwd) : cwd ?? '',
    Env: Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined).map(([name, value]) => `${name}=${value}`),
    Input: inputOf(options),
    Millis: options.timeout ?? 0,
    Stdout: stdout,
    Stderr: stderr,
  }
  return { request, options, shown, callback: rest.find((arg) => typeof arg === 'function') }
}

function systemError(call, { request }, { code, errno }) {
  const [path, ...spawnargs] = request.Argv
  return Object.assign(new Error(`${call} ${path} ${code}`), { errno, code, syscall: `${call} ${path}`, path, spawnargs })
}

function runSync(child) {
  const end = __host.spawnSync(child.request)
  if (end.code && !end.pid) {
    return { error: systemError('spawnSync', child, end), status: null, signal: null, pid: 0, output: null, stdout: undefined, stderr: undefined }
  }
  const read = (name, stream) => (stream === 'pipe' ? decoded(Buffer.from(end[name]), child.options) : null)
  const [stdout, stderr] = [read('stdout', child.request.Stdout), read('stderr', child.request.Stderr)]
  const result = { status: end.status, signal: end.signal, pid: end.pid, output: [null, stdout, stderr], stdout, stderr }
  if (end.code) result.error = systemError('spawnSync', child, end)
  return result
}

function output(child) {
  const { error, ...result } = runSync(child)
  if (!child.options.stdio && result.stderr?.length > 0) __host.print(String(result.stderr))
  if (result.status === 0) return result.stdout
  throw Object.assign(error ?? new Error(`Command failed: ${child.shown}${result.stderr?.length > 0 ? `\n${result.stderr}` : ''}`), result)
}

export const spawnSync = (file, ...rest) => runSync(parse(file, rest))
export const execFileSync = (file, ...rest) => output(parse(file, rest))
export const execSync = (script, ...rest) => output(parse(script, rest, { isScript: true }))

// rawData is the event of a piece of output before it is decoded.
const rawData = Symbol()

// Returns a decoder with the method of a TextDecoder, for any encoding of a Buffer.
function decoderOf(encoding) {
  if (/^utf-?8$/i.test(encoding)) return new TextDecoder('utf8', { ignoreBOM: true })
  // Base64 takes three bytes at a time, so those left over wait for the next piece.
  const group = /^base64/i.test(encoding) ? 3 : 1
  let pending = Buffer.alloc(0)
  return {
    decode(piece, { stream }) {
      const bytes = Buffer.concat([pending, piece])
      const end = stream ? bytes.length - (bytes.length % group) : bytes.length
      pending = bytes.subarray(end)
      return bytes.toString(encoding, 0, end)
    },
  }
}

// An Output is a child's stdout or stderr.
class Output extends Emitter {
  #decoder

  setEncoding(encoding) {
    this.#decoder = decoderOf(encoding)
    return this
  }

  push(bytes, stream = true) {
    this.emit(rawData, bytes)
    const data = this.#decoder ? this.#decoder.decode(bytes, { stream }) : bytes
    if (data.length > 0) this.emit('data', data)
  }

  end() {
    this.push(Buffer.alloc(0), false)
    this.emit('end')
    this.emit('close')
  }
}

class ChildProcess extends Emitter {
  exitCode = null
  signalCode = null
  killed = false
  #stop
  #hasEnded = false

  constructor(child, awaited) {
    super()
    this.stdout = child.request.Stdout === 'pipe' ? new Output() : null
    this.stderr = child.request.Stderr === 'pipe' ? new Output() : null
    const receive = (name, data) => this[name].push(Buffer.from(data))
    const { pid, stop } = __host.spawn({ ...child.request, Awaited: awaited }, receive, (end) => this.#end(end, child))
    this.pid = pid || undefined
    this.#stop = stop
    if (pid) queueMicrotask(() => this.emit('spawn'))

    const { signal } = child.options
    const abort = () => {
      if (this.kill()) this.emit('error', Object.assign(new Error('The operation was aborted'), { name: 'AbortError', code: 'ABORT_ERR' }))
    }
    if (signal?.aborted) queueMicrotask(abort)
    signal?.addEventListener('abort', abort)
  }

  #end(end, child) {
    const { signal, code } = end
    // For a child that never started, Node gives the number of the error as the status.
    const status = this.pid ? end.status : end.errno ?? null
    this.#hasEnded = true
    this.exitCode = status
    this.signalCode = signal
    this.killed ||= code === 'ETIMEDOUT'
    this.stdout?.end()
    this.stderr?.end()
    if (code && code !== 'ETIMEDOUT') this.emit('error', systemError('spawn', child, end))
    else this.emit('exit', status, signal)
    this.emit('close', status, signal)
  }

  kill(signal = 'SIGTERM') {
    if (this.#hasEnded || !this.pid) return false
    if (signal === 'SIGTERM') this.#stop()
    else process.kill(this.pid, signal)
    this.killed = true
    return true
  }

  ref() {}
  unref() {}
}

// Starts a child, and gives all its output to the callback at its end.
function collect(child) {
  const handle = new ChildProcess({ ...child, request: { ...child.request, Stdout: 'pipe', Stderr: 'pipe' } }, true)
  const pieces = [handle.stdout, handle.stderr].map((stream) => {
    const list = []
    stream.on(rawData, (piece) => list.push(piece))
    if (isText(child.options)) stream.setEncoding(child.options.encoding)
    return list
  })
  let failure = null
  handle.on('error', (error) => (failure = error))
  handle.on('close', (code, signal) => {
    const [stdout, stderr] = pieces.map((list) => decoded(Buffer.concat(list), child.options))
    if (code !== 0) failure ??= Object.assign(new Error(`Command failed: ${child.shown}\n${stderr}`), { code, signal, killed: handle.killed })
    child.callback?.(failure && Object.assign(failure, { cmd: child.shown, status: handle.pid ? code : null, stdout, stderr }), stdout, stderr)
  })
  return handle
}

function promising(fn) {
  fn[Symbol.for('nodejs.util.promisify.custom')] = (...args) => {
    let child
    const promise = new Promise((resolve, reject) => {
      child = fn(...args, (error, stdout, stderr) => (error ? reject(error) : resolve({ stdout, stderr })))
    })
    return Object.assign(promise, { child })
  }
  return fn
}

export const spawn = (file, ...rest) => new ChildProcess(parse(file, rest), false)
export const execFile = promising((file, ...rest) => collect(parse(file, rest, { encoding: 'utf8' })))
export const exec = promising((script, ...rest) => collect(parse(script, rest, { encoding: 'utf8', isScript: true })))

export { self as default }
