import { exec, execFile } from 'child_process'
import { existsSync } from 'fs'

export const success = (data) => ({ success: true, data })
export const failure = (data) => ({ success: false, data })
export const pathExists = async (path) => existsSync(path)
export const shellSingleQuote = (text) => `'${String(text).split(`'`).join(`'\\''`)}'`

const settle = (resolve) => (error, stdout, stderr) =>
  resolve(error ? failure({ message: error.message, code: error.code, stdout, stderr }) : success({ stdout, stderr }))

export const execAsync = (script, options) => new Promise((resolve) => exec(script, options, settle(resolve)))

// Lumpcode 0.0.8 takes the arguments by position.
export function execBinary(first, ...rest) {
  if (typeof first === 'string') return new Promise((resolve) => execFile(first, ...rest, settle(resolve)))
  const { binaryPath, args, timeoutMillis, ...options } = first
  return execBinary(binaryPath, args, { timeout: timeoutMillis, ...options })
}
