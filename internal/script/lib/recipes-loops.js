export const shellCommand = (script) => ({ executable: 'sh', args: ['-c', script] })

export function resolveImplValidateCommand(command) {
  if (typeof command === 'function') return command
  return () => (typeof command === 'string' ? shellCommand(command) : command)
}

export const requireArtifactStep = (name) => ({ context }) => {
  const path = context.variables[name]
  if (!path) throw new Error(`requireArtifactStep: context "${context.name}" has no variable ${name}`)
  return { executable: 'sh', args: ['-c', 'test -f "$1" || { echo "The required file $1 does not exist."; exit 1; }', 'sh', String(path)] }
}

// Options that lump does not know stay in, so that the loader refuses them by name.
export const retryUntilGreen = ({ validationCommandFn = () => null, ...options }) => [
  { retryUntilGreen: { ...options, verify: resolveImplValidateCommand(validationCommandFn) } },
]

export const getRecursiveSteps = ({ getFirstSteps = () => [], ...options }) =>
  retryUntilGreen({ ...options, steps: getFirstSteps, fixSteps: getFirstSteps })
