import { existsSync, readdirSync } from 'fs'
import { basename, dirname, join, relative, resolve } from 'path'
import { fileURLToPath } from 'url'
import { refuseUnreleased, warnOfRest } from 'lump:options'

function folderOf(configUrl) {
  if (!configUrl) throw new Error('this recipe needs configUrl: import.meta.url')
  return dirname(String(configUrl).startsWith('file:') ? fileURLToPath(configUrl) : configUrl)
}

export const projectRootFromConfigUrl = (configUrl) => resolve(folderOf(configUrl), '../../..')

export function resolveBacklogPaths(configUrl, { backlogItemsDir, ...rest } = {}) {
  warnOfRest('resolveBacklogPaths', rest)
  const lumpPath = relative(projectRootFromConfigUrl(configUrl), folderOf(configUrl))
  return { lumpPath, lumpName: basename(lumpPath), backlogItemsDir: backlogItemsDir ?? join(lumpPath, 'backlogItems') }
}

// Parts a recipe's options into its paths and the keys that it passes through.
export const splitOptions = ({ configUrl, backlogItemsDir, ...config }) => ({ paths: resolveBacklogPaths(configUrl, { backlogItemsDir }), config })

export function validateBaseBacklogItem(raw, location) {
  const { name, task, priority, dependsOn } = raw ?? {}
  for (const [key, ok, want] of [
    ['name', typeof name === 'string' && /^[\w-]+$/.test(name), 'letters, digits, "_" and "-"'],
    ['task', typeof task === 'string' && task.trim() !== '', 'text'],
    ['priority', Number.isFinite(priority), 'a number'],
    ['dependsOn', dependsOn === undefined || (Array.isArray(dependsOn) && dependsOn.every((d) => typeof d === 'string')), 'a list of names'],
  ]) {
    if (!ok) throw new Error(`backlog item ${location}: "${key}" must be ${want}`)
  }
  return { name, task, priority, dependsOn }
}

export async function listTodoRelativeDirs(todoDir, { includeUmbrellaParents = false, ...rest } = {}) {
  warnOfRest('listTodoRelativeDirs', rest)
  const folders = (dir) => (existsSync(dir) ? readdirSync(dir, { withFileTypes: true }).filter((e) => e.isDirectory()).map((e) => e.name) : [])
  return folders(todoDir).flatMap((name) => {
    const tickets = folders(join(todoDir, name, 'tickets')).map((ticket) => `${name}/tickets/${ticket}`)
    const umbrella = existsSync(join(todoDir, name, 'tickets')) || folders(join(todoDir, '../completed', name, 'tickets')).length > 0
    return umbrella && !includeUmbrellaParents ? tickets : [...tickets, name]
  })
}

// Warns of the keys of items that nothing reads: once for each key, however many items have it.
export function warnOfItemKeys(items, alsoRead = []) {
  const read = ['name', 'task', 'priority', 'dependsOn', ...alsoRead]
  const filesByKey = new Map()
  for (const { file, fields } of items) {
    for (const key of Object.keys(fields).filter((name) => !read.includes(name))) {
      if (!filesByKey.has(key)) filesByKey.set(key, [])
      filesByKey.get(key).push(file)
    }
  }
  for (const [key, [first, ...others]] of filesByKey) {
    __host.warn(`${first}: "${key}" has no effect${others.length > 0 ? `, here or in ${others.length} more` : ''}`)
  }
}

// Lists the items of the base commit. describe gives an item's context, or nothing.
// itemKeys are those that it reads beside the usual ones.
async function listBacklog({ backlogItemsDir, includeUmbrellaParents, parseItem, itemKeys }, describe) {
  const dir = relative('.', backlogItemsDir)
  const entries = __host.backlogItems(dir)
  // A parseItem gets all keys, and may read any of them.
  if (!parseItem) warnOfItemKeys(entries.map(({ dir, fields }) => ({ file: `${dir}/desc.yml`, fields })), itemKeys)
  const contexts = []
  for (const entry of entries) {
    if (entry.umbrella && !includeUmbrellaParents) continue
    const folder = relative(join(dir, 'todo'), entry.dir)
    const base = { name: basename(folder), task: entry.task, priority: entry.priority, dependsOn: entry.fields.dependsOn }
    if (String(entry.fields.name ?? base.name) !== base.name) __host.warn(`${entry.dir}/desc.yml: "name" has no effect, since an item is named after its folder`)
    const item = parseItem ? await parseItem({ ...base }, folder, entry.fields) : base
    const parent = entries.find(({ name }) => name === entry.parent)
    const context = await describe({ ...entry, item, folder, parent })
    if (!context) continue
    // The entry's list is the better one, unless parseItem has changed it: it has the full names of tickets.
    const dependsOn = !item?.dependsOn || String(item.dependsOn) === String(base.dependsOn) ? entry.dependsOn : item.dependsOn
    if (parent?.dependsOn.some((name) => !dependsOn.includes(name))) {
      __host.warn(`${parent.dir}/desc.yml: "dependsOn" does not hold back the item's tickets; repeat it in each ticket that must wait`)
    }
    contexts.push({
      name: context.name ?? entry.name,
      variables: { TASK_NAME: entry.name, TASK: item?.task ?? entry.task, BACKLOG_ITEMS_DIR: dir, BACKLOG_ITEM_DIR: entry.dir, ...context.variables },
      options: {
        priority: item?.priority ?? entry.priority,
        dependsOnContexts: [...dependsOn, ...entry.tickets, ...(context.after ?? [])],
        ...context.options,
      },
    })
  }
  return contexts
}

// Reads what a parseContext returned. It gives nothing for an item that is to be left out.
export function contextOf(result) {
  const { parsed, ignored, ...rest } = result ?? {}
  const { name, variables, options, ...restOfParsed } = parsed ?? {}
  warnOfRest('the result of parseContext', { ...rest, ...restOfParsed })
  return ignored ? undefined : { name, variables, options }
}

export function folderBacklogContexts({ backlogItemsDir, includeUmbrellaParents, parseItem, parseContext, ...rest }) {
  warnOfRest('folderBacklogContexts', rest)
  return () => listBacklog({ backlogItemsDir, includeUmbrellaParents, parseItem }, async ({ item, folder }) => contextOf(await parseContext?.(item, folder)))
}

export function folderSetTaskDoneStep({ itemsDirVarName = 'BACKLOG_ITEMS_DIR', nameVarName = 'TASK_NAME', ...rest } = {}) {
  warnOfRest('folderSetTaskDoneStep', rest)
  return {
    name: 'move the item to completed',
    commandFn({ context: { name, variables } }) {
      if (!variables[itemsDirVarName]) throw new Error(`folderSetTaskDoneStep: context "${name}" has no variable ${itemsDirVarName}`)
      const backlog = relative('.', variables[itemsDirVarName])
      __host.completeBacklogItem({ backlog, item: variables.BACKLOG_ITEM_DIR ?? join(backlog, 'todo', variables[nameVarName]) })
    },
  }
}

function stageStep(name, stage) {
  const where = `the stage "${name}"`
  if (typeof stage !== 'object' || stage === null || Array.isArray(stage)) throw new Error(`${where} must be an object with the keys "steps" and "completion"`)
  refuseUnreleased(where, stage, ['workflow'], 'write the work as "steps"')
  const { steps, completion = 'keepPending', ...rest } = stage
  const work = [steps ?? []].flat()
  const [unknown] = Object.keys(rest)
  // That key may be meant to hold the work. The item would be reported as done with none of it.
  if (unknown && work.length === 0) throw new Error(`${where} has no "steps", and the unknown key "${unknown}"; write the work as "steps"`)
  warnOfRest(where, rest)
  if (completion !== 'keepPending' && completion !== 'moveToDone') {
    __host.warn(`${where}: "completion" is "${completion}", which has no effect; write "keepPending" or "moveToDone"`)
  }
  return {
    name,
    if: `vars.BACKLOG_STAGE === ${JSON.stringify(name)}`,
    steps: completion === 'moveToDone' ? [...work, folderSetTaskDoneStep()] : work,
  }
}

// A backlog whose resolver sees all that is known of an item.
export function stagedBacklog({ stages, parseItem, includeUmbrellaParents, ...options }, resolveEntry, itemKeys) {
  const { paths, config } = splitOptions(options)
  if (config.steps) __host.warn('the stages of the backlog have no effect, since the option "steps" takes their place')
  return {
    getContextListFn: ({ discoveryBranch }) =>
      listBacklog({ backlogItemsDir: paths.backlogItemsDir, parseItem, includeUmbrellaParents, itemKeys }, async (entry) => {
        const { ignored, stage, contextName, variables, additionalDependsOnContexts, ...rest } = await resolveEntry({ ...entry, paths, discoveryBranch })
        warnOfRest('the result of resolveItem', rest)
        if (ignored) return undefined
        const all = { BACKLOG_STAGE: stage, ...variables }
        if (!Object.hasOwn(stages, all.BACKLOG_STAGE)) {
          throw new Error(`item "${entry.name}" has the stage "${all.BACKLOG_STAGE}"; the stages are ${Object.keys(stages).join(', ')}`)
        }
        return { name: contextName, variables: all, after: additionalDependsOnContexts }
      }),
    steps: Object.entries(stages).map(([name, stage]) => stageStep(name, stage)),
    ...config,
  }
}

export const backlog = ({ resolveItem, ...options }) =>
  stagedBacklog(options, ({ item, paths, discoveryBranch }) => resolveItem({ item, paths, discoveryBranch }))
