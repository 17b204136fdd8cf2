// What the recipes do with a key that they do not follow.

// Warns of each key in rest, which is what is left of an object once the known keys are taken.
export function warnOfRest(where, rest) {
  for (const [key, value] of Object.entries(rest)) {
    if (value !== undefined) __host.warn(`${where}: "${key}" has no effect`)
  }
}

// Refuses the keys of Lumpcode's "workflow" interface. They hold the work itself, so
// without them a context would succeed with nothing done.
export function refuseUnreleased(where, object, keys, instead) {
  const key = keys.find((name) => object[name] !== undefined)
  if (key) throw new Error(`${where}: "${key}" belongs to an interface that Lumpcode 0.10 lacks, and lump does not implement it; ${instead}`)
}
