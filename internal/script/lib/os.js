import * as self from 'os'

export const EOL = '\n'
export const platform = () => process.platform
export const arch = () => process.arch
export const homedir = () => process.env.HOME
export const tmpdir = () => __host.system().tmpdir
export const hostname = () => __host.system().hostname
export const availableParallelism = () => __host.system().cpus
export const cpus = () => Array.from({ length: availableParallelism() }, () => ({}))
export const userInfo = () => ({ username: process.env.USER, homedir: homedir(), shell: process.env.SHELL })

export { self as default }
