import { getContextStatus } from '@lumpcode/cli-utils'
import { stagedBacklog } from 'lump:backlog'
import { requireArtifactStep, retryUntilGreen } from 'lump:loops'
import { refuseUnreleased, warnOfRest } from 'lump:options'
import * as prompts from 'lump:prompts'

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

const defaultPrompts = {
  req: prompts.defaultReqPrompt,
  testPlan: prompts.defaultTestPlanPrompt,
  testImpl: prompts.defaultTestImplPrompt,
  impl: prompts.defaultImplPrompt,
  directImpl: prompts.defaultDirectImplPrompt,
}

function workflowOf({ dir, fields, parent }) {
  refuseUnreleased(`${dir}/desc.yml`, fields, ['stages'], 'list the stages under "workflow"')
  const workflow = fields.workflow ?? parent?.fields.workflow ?? ['req', 'testPlan', 'testImpl']
  const known = ['manualReq', ...Object.keys(defaultPrompts)]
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
  warnOfRest('promptFns', Object.fromEntries(Object.entries(promptFns).filter(([name]) => !Object.hasOwn(defaultPrompts, name))))
  const stage = (name, check, completion = 'keepPending') => ({
    steps: untilGreen([{ promptFn: promptFns[name] ?? defaultPrompts[name] }], check),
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
  async function resolveEntry(entry) {
    const { name, dir, parent, umbrella, fields, discoveryBranch } = entry
    const workflow = workflowOf(entry)
    const runsHere = discoveryBranch === primaryDiscoveryBranch
      ? !parent && !umbrella && !workflow.includes('testPlan') && !workflow.includes('testImpl')
      : discoveryBranch === `${itemDiscoveryBranchPrefix}/${parent?.name ?? name}`
    if (!runsHere || fields.manual || fields.completedAt) return ignored
    if (parent?.fields.manual) {
      __host.warn(`${parent.dir}/desc.yml: "manual" holds back the item's tickets too, which Lumpcode would run; remove it to run them`)
      return ignored
    }
    if (umbrella) return { stage: 'completion' }
    const files = { REQ_FILE: `${dir}/requirements.md`, TEST_PLAN_FILE: `${dir}/testPlan.md` }
    const open = await openStage(entry, workflow, files)
    if (!open) return ignored
    const variables = { WORKFLOW: workflow.join(',') }
    if (open === 'req' || __host.inBase(files.REQ_FILE)) variables.REQ_FILE = files.REQ_FILE
    if (open === 'testPlan' || __host.inBase(files.TEST_PLAN_FILE)) variables.TEST_PLAN_FILE = files.TEST_PLAN_FILE
    return { stage: open, variables, contextName: stages[open].completion === 'moveToDone' ? name : `${name}_${open}` }
  }
  return stagedBacklog({ stages, includeUmbrellaParents: true, ...branches, ...options }, resolveEntry, ['workflow', 'manual', 'completedAt'])
}
