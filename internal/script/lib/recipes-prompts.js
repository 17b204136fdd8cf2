// The prompts of featureBacklog's stages. Each is a promptFn. REQ_FILE and
// TEST_PLAN_FILE are set only for a file that exists, or that the stage is to write.

const paragraph = (...sentences) => sentences.filter(Boolean).join(' ')

const promptOf = (describe) => ({ context: { variables } }) => `${paragraph(...describe(variables))}\n\nThe task: ${variables.TASK}`

export const defaultReqPrompt = promptOf(({ REQ_FILE }) => [
  `Write ${REQ_FILE}: the goal, the behaviour wanted, and how to tell that it is done.`,
  'Change no other file.',
])

export const defaultTestPlanPrompt = promptOf(({ REQ_FILE, TEST_PLAN_FILE }) => [
  `Write ${TEST_PLAN_FILE}: the tests that would show that @${REQ_FILE} is met.`,
  'Change no other file.',
])

export const defaultTestImplPrompt = promptOf(({ REQ_FILE, TEST_PLAN_FILE }) => [
  TEST_PLAN_FILE ? `Write the tests that @${TEST_PLAN_FILE} plans for @${REQ_FILE}.` : `Write tests that would show that @${REQ_FILE} is met.`,
  'Mark as skipped those that cannot pass yet. Do not build the feature.',
])

export const defaultImplPrompt = promptOf(({ REQ_FILE, TEST_PLAN_FILE, WORKFLOW = '' }) => [
  `Build what @${REQ_FILE} asks for.`,
  WORKFLOW.split(',').includes('testImpl') ? 'Turn on the tests that wait for it, and make them pass.' : 'Cover it with tests, and make them pass.',
  TEST_PLAN_FILE && `The tests are planned in @${TEST_PLAN_FILE}.`,
])

export const defaultDirectImplPrompt = promptOf(({ REQ_FILE, TEST_PLAN_FILE }) => [
  'Do this task, with tests.',
  REQ_FILE && `Follow @${REQ_FILE}.`,
  TEST_PLAN_FILE && `The tests are planned in @${TEST_PLAN_FILE}.`,
])

// These two take the output of the check that failed, and return a promptFn.
const afterMissing = (variable) => (output) =>
  promptOf((variables) => [`${variables[variable]} is still missing. Write it under just that name, and change no other file.`, output && `The check said: ${output}`])

export const defaultReqFixPrompt = afterMissing('REQ_FILE')
export const defaultTestPlanFixPrompt = afterMissing('TEST_PLAN_FILE')
