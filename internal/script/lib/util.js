// Only what child_process and fs are commonly used with.
import * as self from 'util'

export const promisify = (fn) =>
  fn[Symbol.for('nodejs.util.promisify.custom')] ??
  ((...args) => new Promise((resolve, reject) => fn(...args, (error, value) => (error ? reject(error) : resolve(value)))))

export { self as default }
