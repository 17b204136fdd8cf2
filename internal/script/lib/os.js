import * as self from 'os'

export const EOL = '\n'
export const platform = () => process.platform
export const arch = () => process.arch
export const homedir = () => process.env.HOME ?? userInfo().homedir
export const tmpdir = () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || '/tmp').replace(/(.)\/$/, '$1')
export const hostname = () => __host.system().hostname
export const availableParallelism = () => __host.system().cpus
export const userInfo = () => ({ ...__host.user(), shell: process.env.SHELL })

function unknown() {
  throw new Error('lump tells only the number of CPUs')
}

export const cpus = () =>
  Array.from({ length: availableParallelism() }, () => Object.defineProperties({}, { model: { get: unknown }, speed: { get: unknown }, times: { get: unknown } }))

export { self as default }
