import * as self from 'js-yaml'

export const load = (text, options) => (String(text).trim() === '' ? undefined : __host.loadYAML(String(text), options?.filename ?? 'YAML'))
export const dump = (value) => __host.dumpYAML(JSON.stringify(value ?? null))

export { self as default }
