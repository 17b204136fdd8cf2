import { getContextStatus } from '@lumpcode/cli-utils'
import { stagedBacklog } from 'lump:backlog'
import { requireArtifactStep, retryUntilGreen } from 'lump:loops'

const ignored = { ignored: true }

const untilGreen = (steps, check) => (check ? retryUntilGreen({ steps, validationCommandFn: check }) : steps)

export function abstractionBacklog({ implValidateCommand, implSteps, ...options }) {
  const steps = implSteps ?? ['Extract the shared code that @{REQ_FILE} describes, use it in each place that it names, and test it.\n\nThe task: {TASK}']
  return stagedBacklog(
    { stages: { implementation: { steps: untilGreen(steps, implValidateCommand), completion: 'moveToDone' } }, ...options },
    ({ dir }) => {
      const REQ_FILE = `${dir}/requirements.md`
      return __host.inBase(REQ_FILE) ? { stage: 'implementation', variables: { REQ_FILE } } : ignored
    },
  )
}

const prompts = {
  req: 'Write {REQ_FILE}: the goal, the behaviour wanted, and how to tell that it is done. Change no other file.\n\nThe task: {TASK}',
  testPlan: 'Write {TEST_PLAN_FILE}: the tests that would show that @{REQ_FILE} is met. Change no other file.\n\nThe task: {TASK}',
  testImpl: 'Write the tests that @{TEST_PLAN_FILE} plans for @{REQ_FILE}, and mark as skipped those that cannot pass yet. Do not build the feature.\n\nThe task: {TASK}',
  impl: 'Build what @{REQ_FILE} asks for. Turn on the tests that wait for it, and make them pass.\n\nThe task: {TASK}',
  directImpl: 'Do this task, with tests. If {REQ_FILE} exists, follow it.\n\nThe task: {TASK}',
}

function workflowOf({ dir, fields, parent }) {
  const workflow = fields.workflow ?? parent?.fields.workflow ?? ['req', 'testPlan', 'testImpl']
  const known = ['manualReq', ...Object.keys(prompts)]
  if (!Array.isArray(workflow) || !workflow.every((stage) => known.includes(stage))) {
    throw new Error(`${dir}/desc.yml: "workflow" must be a list of ${known.join(', ')}`)
  }
  return workflow
}

// Returns the first stage that is open, or nothing while the item waits.
async function openStage({ name, paths, discoveryBranch }, workflow, { REQ_FILE, TEST_PLAN_FILE }) {
  const has = (stage) => workflow.includes(stage)
  if (!__host.inBase(REQ_FILE)) {
    if (has('manualReq')) return undefined
    if (has('req')) return 'req'
    if (has('testPlan') || has('testImpl') || !has('directImpl')) return undefined
  }
  if (has('testPlan') && !__host.inBase(TEST_PLAN_FILE)) return 'testPlan'
  if (has('testImpl')) {
    const status = await getContextStatus({ lumpName: paths.lumpName, contextName: `${name}_testImpl`, baseBranch: discoveryBranch })
    if (status !== 'finished') return 'testImpl'
  }
  return has('directImpl') ? 'directImpl' : 'impl'
}

export function featureBacklog({ implValidateCommand, promptFns = {}, primaryDiscoveryBranch = 'dev', itemDiscoveryBranchPrefix = 'feature', ...options }) {
  const stage = (name, check, completion = 'keepPending') => ({
    steps: untilGreen([promptFns[name] ? { promptFn: promptFns[name] } : prompts[name]], check),
    completion,
  })
  const stages = {
    req: stage('req', requireArtifactStep('REQ_FILE')),
    testPlan: stage('testPlan', requireArtifactStep('TEST_PLAN_FILE')),
    testImpl: stage('testImpl'),
    impl: stage('impl', implValidateCommand, 'moveToDone'),
    directImpl: stage('directImpl', implValidateCommand, 'moveToDone'),
    completion: { completion: 'moveToDone' },
  }
  const branches = options.discoveryBranch ? {} : { discoveryBranches: [primaryDiscoveryBranch, `${itemDiscoveryBranchPrefix}/*`] }
  return stagedBacklog({ stages, includeUmbrellaParents: true, ...branches, ...options }, async (entry) => {
    const { name, dir, parent, umbrella, fields, discoveryBranch } = entry
    const workflow = workflowOf(entry)
    const runsHere = discoveryBranch === primaryDiscoveryBranch
      ? !parent && !umbrella && !workflow.includes('testPlan') && !workflow.includes('testImpl')
      : discoveryBranch === `${itemDiscoveryBranchPrefix}/${parent?.name ?? name}`
    if (!runsHere || fields.manual || parent?.fields.manual) return ignored
    if (umbrella) return { stage: 'completion' }
    const variables = { REQ_FILE: `${dir}/requirements.md`, TEST_PLAN_FILE: `${dir}/testPlan.md`, WORKFLOW: workflow.join(',') }
    const open = await openStage(entry, workflow, variables)
    if (!open) return ignored
    return { stage: open, variables, contextName: stages[open].completion === 'moveToDone' ? name : `${name}_${open}` }
  })
}
