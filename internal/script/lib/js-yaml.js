import * as self from 'js-yaml'

function warnOfOptions(call, options) {
  for (const name in options) __host.warn(`the option "${name}" of js-yaml's ${call} has no effect`)
}

export function load(text, options) {
  const { filename = 'YAML', ...rest } = options ?? {}
  warnOfOptions('load', rest)
  return String(text).trim() === '' ? undefined : __host.loadYAML(String(text), filename)
}

// This dump never folds a line or writes an alias, which is what the two options are used for.
export function dump(value, options) {
  const { lineWidth, noRefs, ...rest } = options ?? {}
  if (rest.indent === 2) delete rest.indent
  warnOfOptions('dump', rest)
  return __host.dumpYAML(JSON.stringify(value ?? null))
}

export { self as default }
