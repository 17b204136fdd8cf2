import { existsSync, readFileSync } from 'fs'
import { load } from 'js-yaml'

export * from '@lumpcode/cli-types'

export const getLumpCommitPrefixForLump = ({ lumpName }) => `LUMP: ${lumpName} - `
export const getGitCommitMessage = ({ lumpName, contextName }) => getLumpCommitPrefixForLump({ lumpName }) + contextName
export const makeGitCommitMessageFnFromLumpName = (lumpName) => ({ context }) => getGitCommitMessage({ lumpName, contextName: context.name })

export const getContextStatus = async (query) => __host.contextStatus(query)

export const getContextStatuses = async ({ contextNames, ...query }) =>
  new Map(contextNames.map((contextName) => [contextName, __host.contextStatus({ ...query, contextName })]))

export async function readYamlList(path) {
  const list = existsSync(path) ? load(readFileSync(path, 'utf8'), { filename: String(path) }) ?? [] : []
  if (!Array.isArray(list)) throw new Error(`${path} must hold a YAML list`)
  return list
}

export function normalizeSteps({ prompt, jsSteps }) {
  if (jsSteps != null) return [jsSteps].flat()
  if (prompt == null) return []
  return [typeof prompt === 'function' ? { promptFn: prompt } : prompt]
}
