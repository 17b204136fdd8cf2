import { existsSync, readdirSync } from 'fs'
import { basename, dirname, join, relative, resolve } from 'path'
import { fileURLToPath } from 'url'

function folderOf(configUrl) {
  if (!configUrl) throw new Error('this recipe needs configUrl: import.meta.url')
  return dirname(String(configUrl).startsWith('file:') ? fileURLToPath(configUrl) : configUrl)
}

export const projectRootFromConfigUrl = (configUrl) => resolve(folderOf(configUrl), '../../..')

export function resolveBacklogPaths(configUrl, { backlogItemsDir } = {}) {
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

export async function listTodoRelativeDirs(todoDir, { includeUmbrellaParents = false } = {}) {
  const folders = (dir) => (existsSync(dir) ? readdirSync(dir, { withFileTypes: true }).filter((e) => e.isDirectory()).map((e) => e.name) : [])
  return folders(todoDir).flatMap((name) => {
    const tickets = folders(join(todoDir, name, 'tickets')).map((ticket) => `${name}/tickets/${ticket}`)
    const umbrella = existsSync(join(todoDir, name, 'tickets')) || folders(join(todoDir, '../completed', name, 'tickets')).length > 0
    return umbrella && !includeUmbrellaParents ? tickets : [...tickets, name]
  })
}

// Lists the items of the base commit. describe gives an item's context, or nothing.
export async function listBacklog({ backlogItemsDir, includeUmbrellaParents, parseItem }, describe) {
  const dir = relative('.', backlogItemsDir)
  const entries = __host.backlogItems(dir)
  const contexts = []
  for (const entry of entries) {
    if (entry.umbrella && !includeUmbrellaParents) continue
    const folder = relative(join(dir, 'todo'), entry.dir)
    const base = { name: basename(folder), task: entry.task, priority: entry.priority, dependsOn: entry.fields.dependsOn }
    const item = parseItem ? await parseItem(base, folder, entry.fields) : base
    const context = await describe({ ...entry, item, folder, parent: entries.find(({ name }) => name === entry.parent) })
    if (!context) continue
    contexts.push({
      name: context.name ?? entry.name,
      variables: { TASK_NAME: entry.name, TASK: entry.task, BACKLOG_ITEMS_DIR: dir, BACKLOG_ITEM_DIR: entry.dir, ...context.variables },
      options: { priority: entry.priority, dependsOnContexts: [...entry.dependsOn, ...entry.tickets, ...(context.after ?? [])], ...context.options },
    })
  }
  return contexts
}

export const folderBacklogContexts = ({ parseContext, ...options }) => () =>
  listBacklog(options, async ({ item, folder }) => {
    const { parsed = {}, ignored } = (await parseContext?.(item, folder)) ?? {}
    return !ignored && parsed
  })

export const folderSetTaskDoneStep = ({ itemsDirVarName = 'BACKLOG_ITEMS_DIR', nameVarName = 'TASK_NAME' } = {}) => ({
  name: 'move the item to completed',
  commandFn({ context: { name, variables } }) {
    if (!variables[itemsDirVarName]) throw new Error(`folderSetTaskDoneStep: context "${name}" has no variable ${itemsDirVarName}`)
    const backlog = relative('.', variables[itemsDirVarName])
    __host.completeBacklogItem({ backlog, item: variables.BACKLOG_ITEM_DIR ?? join(backlog, 'todo', variables[nameVarName]) })
  },
})

// A backlog whose resolver sees all that is known of an item.
export function stagedBacklog({ stages, parseItem, includeUmbrellaParents, ...options }, resolveEntry) {
  const { paths, config } = splitOptions(options)
  return {
    getContextListFn: ({ discoveryBranch }) =>
      listBacklog({ backlogItemsDir: paths.backlogItemsDir, parseItem, includeUmbrellaParents }, async (entry) => {
        const { ignored, stage, contextName, variables, additionalDependsOnContexts } = await resolveEntry({ ...entry, paths, discoveryBranch })
        if (ignored) return undefined
        if (!Object.hasOwn(stages, stage)) throw new Error(`item "${entry.name}" has the stage "${stage}"; the stages are ${Object.keys(stages).join(', ')}`)
        return { name: contextName, variables: { BACKLOG_STAGE: stage, ...variables }, after: additionalDependsOnContexts }
      }),
    steps: Object.entries(stages).map(([name, { steps = [], completion }]) => ({
      name,
      if: `vars.BACKLOG_STAGE === ${JSON.stringify(name)}`,
      steps: [steps, completion === 'moveToDone' ? folderSetTaskDoneStep() : []].flat(),
    })),
    ...config,
  }
}

export const backlog = ({ resolveItem, ...options }) =>
  stagedBacklog(options, ({ item, paths, discoveryBranch }) => resolveItem({ item, paths, discoveryBranch }))
