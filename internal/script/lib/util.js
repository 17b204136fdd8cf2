// Only what child_process and fs are commonly used with.
import * as self from 'util'

export function promisify(fn) {
  if (typeof fn !== 'function') throw new TypeError(`promisify takes a function, not ${fn}`)
  return fn[Symbol.for('nodejs.util.promisify.custom')] ?? function (...args) {
    return new Promise((resolve, reject) => fn.call(this, ...args, (error, value) => (error ? reject(error) : resolve(value))))
  }
}

export { self as default }
