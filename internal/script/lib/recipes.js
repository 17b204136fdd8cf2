// Lumpcode's recipes. Loops and the backlog are lump's own, in Go; these
// functions give them Lumpcode's names and options.
import { execBinary } from '@lumpcode/core'
import { getGitCommitMessage } from '@lumpcode/cli-utils'
import { splitOptions } from 'lump:backlog'
import { resolveImplValidateCommand } from 'lump:loops'
import { warnOfRest } from 'lump:options'

export {
  backlog, folderBacklogContexts, folderSetTaskDoneStep, listTodoRelativeDirs, projectRootFromConfigUrl, resolveBacklogPaths, validateBaseBacklogItem,
} from 'lump:backlog'
export * from 'lump:stages'
export * from 'lump:loops'
export * from 'lump:prompts'
export * from 'lump:yml'

export const ephemeralContextListFn = ({ contextCount = 1, contextName, variables = {}, ...rest } = {}) => async (input) => {
  warnOfRest('ephemeralContextListFn', rest)
  const valueOf = (option, argument) => (typeof option === 'function' ? option(argument) : option)
  const count = await valueOf(contextCount, input)
  const stamp = new Date().toISOString().slice(0, -1).replaceAll(':', '').replace('.', '-')
  const contexts = new Map()
  for (let index = 0; index < count; index++) {
    let name = await valueOf(contextName ?? stamp, { index, count })
    if (contexts.has(name)) name += `-${index}`
    contexts.set(name, { name, variables: await valueOf(variables, { contextName: name, index, count }) })
  }
  return [...contexts.values()]
}

export function abstractionFinder({ maxPendingAbstractions = 5, scanDirectories, utilDir, scanCommand, customPrompt, steps, ...options }) {
  const { paths, config } = splitOptions(options)
  const todo = `${paths.backlogItemsDir}/todo`
  const task = () => [
    `Find one piece of logic that is written more than once in ${scanDirectories?.join(', ') ?? 'this repository'} and deserves a shared function${utilDir ? ` in ${utilDir}` : ''}.`,
    `Skip what ${paths.backlogItemsDir} lists already. Change no code.`,
    `Record it in ${todo}/NAME/desc.yml, with the keys name (NAME), task (one sentence) and priority (a number),`,
    `and say in ${todo}/NAME/requirements.md what to extract and which places should use it.`,
  ].join('\n')
  if (steps) warnOfRest('abstractionFinder, beside "steps"', { customPrompt, scanDirectories, utilDir })
  else if (customPrompt) warnOfRest('abstractionFinder, beside "customPrompt"', { scanDirectories, utilDir })
  // What customPrompt gives is a template, unlike the result of a promptFn.
  const custom = async (input) => ({ promptTemplate: await customPrompt(input) })
  const prompt = typeof customPrompt === 'string' ? { promptTemplate: customPrompt } : customPrompt ? custom : { promptFn: task }
  return {
    getContextListFn: ephemeralContextListFn({
      contextCount: () => (__host.backlogItems(paths.backlogItemsDir).length < maxPendingAbstractions ? 1 : 0),
      variables: { BACKLOG_ITEMS_DIR: paths.backlogItemsDir },
    }),
    steps: [scanCommand ? { name: 'scan', commandFn: resolveImplValidateCommand(scanCommand) } : [], steps ?? prompt].flat(),
    ...config,
  }
}

export function openPrPostTeardown({ provider, lumpName, title, body, ...rest }) {
  warnOfRest('openPrPostTeardown', rest)
  if (provider !== 'github') throw new Error(`openPrPostTeardown: the provider must be "github", not "${provider}"; "pullRequest: true" serves other forges`)
  return async (input) => {
    const { branchName, baseBranch, contextList, projectRoot } = input
    const output = async (binaryPath, ...args) => {
      const { success, data } = await execBinary({ binaryPath, args, cwd: projectRoot })
      if (!success) throw new Error(data.message)
      return data.stdout.trim()
    }
    try {
      if (branchName === baseBranch || !(await output('git', 'ls-remote', '--heads', 'origin', `refs/heads/${branchName}`))) return
      if (JSON.parse((await output('gh', 'pr', 'list', '--head', branchName, '--json', 'number')) || '[]').length > 0) return
      const markers = contextList.map(({ name }) => getGitCommitMessage({ lumpName: lumpName ?? __host.lumpName(), contextName: name }))
      const heading = (await title?.(input)) ?? markers[0] + (markers.length > 1 ? ` and ${markers.length - 1} more` : '')
      await output('gh', 'pr', 'create', '--base', baseBranch, '--head', branchName, '--title', heading, '--body', (await body?.(input)) ?? markers.join('\n'))
    } catch (error) {
      console.error(`No pull request was opened for ${branchName}: ${error.message}`)
    }
  }
}
