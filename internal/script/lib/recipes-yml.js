// Lumpcode's older backlog, which is one YAML list.
import { readYamlList } from '@lumpcode/cli-utils'
import { readFileSync, writeFileSync } from 'fs'
import { dump, load } from 'js-yaml'
import { join } from 'path'
import { contextOf, validateBaseBacklogItem, warnOfItemKeys } from 'lump:backlog'
import { warnOfRest } from 'lump:options'

export function ymlBacklogContexts({ backlogFilePath, parseItem, parseContext, ...rest }) {
  warnOfRest('ymlBacklogContexts', rest)
  return async () => {
    const list = load(readFileSync(backlogFilePath, 'utf8'), { filename: backlogFilePath })
    if (!Array.isArray(list)) throw new Error(`${backlogFilePath} must hold a YAML list`)
    const contexts = []
    for (const [index, fields] of list.entries()) {
      const base = validateBaseBacklogItem(fields, `${index + 1} of ${backlogFilePath}`)
      const item = parseItem ? await parseItem(base, index, fields) : base
      const context = contextOf(await parseContext?.(item, index))
      if (!context) continue
      contexts.push({
        name: context.name ?? item.name,
        variables: context.variables ?? {},
        options: { priority: item.priority, dependsOnContexts: item.dependsOn, ...context.options },
      })
    }
    if (!parseItem) warnOfItemKeys(list.map((fields) => ({ file: backlogFilePath, fields })))
    return contexts
  }
}

export function setTaskDoneStep({ backlogVarName, doneVarName, ...rest }) {
  warnOfRest('setTaskDoneStep', rest)
  return {
    name: 'move the item to the done list',
    async commandFn({ context: { name, variables }, workspacePath }) {
      const [openFile, doneFile] = [backlogVarName, doneVarName].map((variable) => {
        if (!variables[variable]) throw new Error(`setTaskDoneStep: context "${name}" has no variable ${variable}`)
        return join(workspacePath, variables[variable])
      })
      const itemName = variables.TASK_NAME ?? name
      const open = await readYamlList(openFile)
      const item = open.find((other) => other.name === itemName)
      if (!item) throw new Error(`setTaskDoneStep: ${variables[backlogVarName]} has no item "${itemName}"`)
      writeFileSync(doneFile, dump([...(await readYamlList(doneFile)), { ...item, completedAt: new Date().toISOString() }]))
      writeFileSync(openFile, dump(open.filter((other) => other !== item)))
    },
  }
}
