import { refuseUnreleased, warnOfRest } from 'lump:options'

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
export function retryUntilGreen({ validationCommandFn = () => null, pushOnValidationFailure, validationFailedVariableName, ...options }) {
  refuseUnreleased('retryUntilGreen', options, ['session', 'shell', 'check'], 'pass "steps" and "validationCommandFn"')
  warnOfRest('retryUntilGreen', { validationFailedVariableName })
  if (pushOnValidationFailure) __host.warn('retryUntilGreen: "pushOnValidationFailure" has no effect, since lump never pushes work whose check has failed')
  return [{ retryUntilGreen: { verify: resolveImplValidateCommand(validationCommandFn), ...options } }]
}

export const getRecursiveSteps = ({ getFirstSteps = () => [], ...options }) =>
  retryUntilGreen({ steps: getFirstSteps, fixSteps: getFirstSteps, ...options })

export { retryUntilGreen as retryUntilGreenSteps, getRecursiveSteps as getValidationLoopSteps }
