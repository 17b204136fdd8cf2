// Types of lump's functions and of the built-in Lumpcode packages.
// Put this file beside your lumps, and an editor completes them.

declare module '@lumpcode/cli-types' {
  export type MaybePromise<T> = T | Promise<T>
  export type LumpVariables = Record<string, any>
  export type StepVariables = Record<string, any>
  export type ContextVariables = Record<string, string | number | boolean>
  /** One mutable object for each run of a context. */
  export type ContextRunState = Record<PropertyKey, any>

  export interface ContextOptions {
    /** Lower runs first. */
    priority?: number
    /** Names of contexts, or `otherLump/context`. */
    dependsOnContexts?: string[]
  }
  export interface Context {
    name: string
    variables: ContextVariables
    options?: ContextOptions
  }
  export interface CodeBasePath {
    path: string
    isDir: boolean
  }
  export interface CommandDescriptor {
    executable: string
    args?: string[]
    /** Added to the environment. */
    env?: Record<string, string>
  }

  export interface GetContextListFnInput<V = LumpVariables> {
    codeBasePaths: CodeBasePath[]
    lumpVariables: V
    discoveryBranch: string
  }
  export interface SetupFnInput<V = LumpVariables> {
    contextList: Context[]
    currentContextIndex: number
    lumpVariables: V
    context: Context
    projectRoot: string
    workspacePath: string
  }
  export interface PromptFnInput<V = LumpVariables, SV = StepVariables> extends SetupFnInput<V> {
    /** A number, or a path when the step is nested. */
    stepIndex: number | number[]
    contextRunState: ContextRunState
    stepVariables: SV
  }
  export interface CommandFnInput<V = LumpVariables, SV = StepVariables> extends PromptFnInput<V, SV> {
    prompt: string
  }
  export interface PostCommandExecFnInput<V = LumpVariables, SV = StepVariables> extends CommandFnInput<V, SV> {
    /** Stdout or, when that is empty, stderr. */
    commandResult: string
    commandSucceeded: boolean
  }
  export interface PostSetupWorkspaceFnInput<V = LumpVariables> {
    workspacePath: string
    executionWorkspacePath: string
    workspaceStrategy: 'checkout' | 'worktree'
    projectRoot: string
    branchName: string
    baseBranch: string
    contextList: Context[]
    lumpVariables: V
  }

  type Fn<In, Out> = (input: In) => MaybePromise<Out>
  type Nothing = void | null | undefined
  export type GetContextListFn<V = LumpVariables> = Fn<GetContextListFnInput<V>, Context[]>
  export type ContextMatchFn<V = LumpVariables> = Fn<
    { codeBasePath: CodeBasePath; codeBasePaths: CodeBasePath[]; lumpVariables: V },
    Nothing | { contextName: string; filePathVariableName: string; moreContextVariables?: ContextVariables; contextOptions?: ContextOptions }
  >
  export type ContextOptionsFn = Fn<Omit<Context, 'options'>, Nothing | ContextOptions>
  export type BaseBranchFn = Fn<{ effectiveDiscoveryBranch: string; contexts: Context[] }, string>
  export type BranchFn<V = LumpVariables> = Fn<{ contextList: Context[]; contextRunStateList: ContextRunState[]; lumpVariables: V }, string>
  export type DisabledFn = () => MaybePromise<boolean>
  export type SetupFn<V = LumpVariables> = Fn<SetupFnInput<V>, Nothing | { contextRunState?: ContextRunState }>
  export type TeardownFn<V = LumpVariables> = Fn<SetupFnInput<V> & { contextRunState: ContextRunState }, unknown>
  export type PromptFn<V = LumpVariables, SV = StepVariables> = Fn<PromptFnInput<V, SV>, string>
  export type StepsFn<V = LumpVariables, SV = StepVariables> = (input: PromptFnInput<V, SV>) => MaybePromise<Nothing | Steps<V, SV>>
  export type CommandFn<V = LumpVariables, SV = StepVariables> = Fn<CommandFnInput<V, SV>, Nothing | CommandDescriptor>
  export type PostCommandExecFn<V = LumpVariables, SV = StepVariables> = Fn<PostCommandExecFnInput<V, SV>, Nothing | Steps<V, SV>>
  export type PostSetupWorkspaceFn<V = LumpVariables> = Fn<PostSetupWorkspaceFnInput<V>, Nothing | { command?: string }>
  export type PostTeardownWorkspaceFn<V = LumpVariables> = PostSetupWorkspaceFn<V>

  /** A shell script, or a program and its arguments. */
  type CommandLine = string | string[]
  /** A time with its unit, such as `90s` or `1h30m`. */
  type Duration = string

  export interface Step<V = LumpVariables, SV = StepVariables> {
    /** A prompt, or one word that names a .md, .txt, .template or .prompt file. */
    promptTemplate?: string
    prompt?: string
    promptFile?: string
    promptFn?: string | PromptFn<V, SV>
    run?: CommandLine
    steps?: Steps<V, SV>
    stepsFn?: string | StepsFn<V, SV>
    retryUntilGreen?: {
      steps: Steps<V, SV>
      verify: CommandLine | CommandFn<V, SV>
      fixSteps?: Steps<V, SV>
      maxIterations?: number
      escalate?: string
      baseline?: 'pass' | 'fail'
    }
    micromanage?: { task: string; verify: CommandLine; preflight?: CommandLine; preamble?: string; maxTurns?: number; loopThreshold?: number; escalate?: string }
    requireArtifact?: string
    name?: string
    if?: string
    command?: string | CommandFn<V, SV>
    commandFn?: string | CommandFn<V, SV>
    stepVariables?: SV
    env?: Record<string, string>
    timeout?: Duration
    timeoutMillis?: number
    continueOnError?: boolean
    check?: boolean
    save?: string
    set?: Record<string, string>
    postCommandExecFn?: string | PostCommandExecFn<V, SV>
  }
  export type Steps<V = LumpVariables, SV = StepVariables> = string | Step<V, SV> | StepsFn<V, SV> | Steps<V, SV>[]
  export type LumpJsConfigStep<V = LumpVariables, SV = StepVariables> = Step<V, SV>
  export type LumpJsConfigSteps<V = LumpVariables, SV = StepVariables> = Steps<V, SV>[]

  export interface LumpJsConfig<V = LumpVariables, SV = StepVariables> {
    name?: string
    contextListJson?: string | Record<string, string> | Context[]
    getContextListFn?: string | GetContextListFn<V>
    contextMatchFn?: string | ContextMatchFn<V>
    contextOptionsFn?: string | ContextOptionsFn
    /** Other repositories to work on, as in a YAML lump. */
    repos?: object
    /** A source and filters, as in a YAML lump. */
    contexts?: object
    prompt?: string | Step<V, SV> | PromptFn<V, SV>
    steps?: Steps<V, SV>
    command?: string | CommandFn<V, SV>
    commands?: Record<string, CommandLine | object>
    registerCommands?: string[]
    lumpVariables?: V
    state?: Record<string, unknown>
    env?: Record<string, string>
    timeout?: Duration
    idleTimeout?: Duration
    shell?: CommandLine
    jobs?: number
    disabled?: boolean | string | DisabledFn
    verbose?: boolean
    timeoutMillis?: number
    skipCommitAndPush?: boolean
    keepHistory?: boolean
    writeTranscripts?: boolean
    baseBranch?: string | BaseBranchFn
    discoveryBranch?: string
    discoveryBranches?: string[]
    remote?: string
    workspace?: 'worktree' | 'branch' | 'inplace'
    mode?: 'shared'
    numberOfContextsPerBranch?: number
    contextsPerBranch?: number | 'all'
    maximumNumberOfConcurrentBranches?: number
    maxOpenBranches?: number
    groupBy?: string
    branchPrefix?: string
    branch?: string
    branchFn?: string | BranchFn<V>
    commitMessage?: string
    gitHooks?: boolean
    receipts?: boolean
    repeat?: boolean
    maxAttempts?: number
    push?: 'always' | 'approved'
    pullRequest?: boolean | { title?: string; body?: string; draft?: boolean; labels?: string[]; reviewers?: string[] }
    forge?: { kind?: 'github' | 'gitlab' | 'gitea' | 'forgejo'; url?: string }
    setupFn?: string | SetupFn<V>
    setupCommand?: CommandLine
    teardownFn?: string | TeardownFn<V>
    teardownCommand?: CommandLine
    postSetupWorkspaceFn?: string | PostSetupWorkspaceFn<V>
    postSetupWorkspaceCommand?: CommandLine
    postTeardownWorkspaceFn?: string | PostTeardownWorkspaceFn<V>
    postTeardownWorkspaceCommand?: CommandLine
    scope?: string | string[]
    protect?: string | string[]
    allowSecrets?: string | string[]
    upkeep?: boolean | {
      conflicts?: boolean
      checks?: boolean
      reviews?: boolean
      merge?: boolean | 'merge' | 'squash' | 'rebase'
      approvals?: number
      requireChecks?: boolean
      maxRounds?: number
      trust?: string | string[]
      command?: string
    }
    regenerate?: Record<string, string | string[]>
    sparse?: string | string[]
    sandbox?: boolean | { write?: string | string[]; hide?: string | string[]; env?: string | string[]; network?: 'all' | 'none' | string[] }
    requireChanges?: boolean
    verify?: CommandLine
    budget?: { usd?: number; usdPerContext?: number; tokens?: number; time?: Duration }
  }
  export interface CommandModule<V = LumpVariables, SV = StepVariables> {
    command: CommandFn<V, SV>
    setup?: SetupFn<V>
    teardown?: TeardownFn<V>
  }

  export function defineConfig<V = LumpVariables, SV = StepVariables>(value: LumpJsConfig<V, SV>): LumpJsConfig<V, SV>
  export function defineStep<V = LumpVariables, SV = StepVariables>(value: Step<V, SV>): Step<V, SV>
  export function defineCommand<V = LumpVariables, SV = StepVariables>(value: CommandFn<V, SV>): CommandFn<V, SV>
  export function defineCommandModule<V = LumpVariables, SV = StepVariables>(value: CommandModule<V, SV>): CommandModule<V, SV>
  export function defineCommandSetup<V = LumpVariables>(value: SetupFn<V>): SetupFn<V>
  export function defineCommandTeardown<V = LumpVariables>(value: TeardownFn<V>): TeardownFn<V>
  export function defineBaseBranchFn(value: BaseBranchFn): BaseBranchFn
  export function defineBranchFn<V = LumpVariables>(value: BranchFn<V>): BranchFn<V>
  export function defineCommandFn<V = LumpVariables, SV = StepVariables>(value: CommandFn<V, SV>): CommandFn<V, SV>
  export function defineContextMatchFn<V = LumpVariables>(value: ContextMatchFn<V>): ContextMatchFn<V>
  export function defineContextOptionsFn(value: ContextOptionsFn): ContextOptionsFn
  export function defineDisabledFn(value: DisabledFn): DisabledFn
  export function defineGetContextListFn<V = LumpVariables>(value: GetContextListFn<V>): GetContextListFn<V>
  export function definePostCommandExecFn<V = LumpVariables, SV = StepVariables>(value: PostCommandExecFn<V, SV>): PostCommandExecFn<V, SV>
  export function definePostSetupWorkspaceFn<V = LumpVariables>(value: PostSetupWorkspaceFn<V>): PostSetupWorkspaceFn<V>
  export function definePostTeardownWorkspaceFn<V = LumpVariables>(value: PostTeardownWorkspaceFn<V>): PostTeardownWorkspaceFn<V>
  export function definePromptFn<V = LumpVariables, SV = StepVariables>(value: PromptFn<V, SV>): PromptFn<V, SV>
  export function defineSetupFn<V = LumpVariables>(value: SetupFn<V>): SetupFn<V>
  export function defineStepsFn<V = LumpVariables, SV = StepVariables>(value: StepsFn<V, SV>): StepsFn<V, SV>
  export function defineTeardownFn<V = LumpVariables>(value: TeardownFn<V>): TeardownFn<V>
}

declare module '@lumpcode/cli-utils' {
  import type { Context, LumpJsConfig, LumpJsConfigSteps } from '@lumpcode/cli-types'
  export * from '@lumpcode/cli-types'

  export type ContextStatus = 'toDo' | 'branchPushed' | 'finished'
  interface StatusQuery {
    projectRoot?: string
    lumpName: string
    baseBranch?: string
  }
  export function getContextStatus(query: StatusQuery & { contextName: string }): Promise<ContextStatus>
  export function getContextStatuses(query: StatusQuery & { contextNames: string[] }): Promise<Map<string, ContextStatus>>
  /** Gives an empty list if the file does not exist. */
  export function readYamlList<T = any>(path: string): Promise<T[]>
  export function normalizeSteps(input: { prompt?: LumpJsConfig['prompt']; jsSteps?: LumpJsConfig['steps'] }): LumpJsConfigSteps
  export function getGitCommitMessage(input: { lumpName: string; contextName: string }): string
  export function getLumpCommitPrefixForLump(input: { lumpName: string }): string
  export function makeGitCommitMessageFnFromLumpName(lumpName: string): (input: { context: Context }) => string
}

declare module '@lumpcode/core' {
  export type * from '@lumpcode/cli-types'

  interface Output {
    stdout: string
    stderr: string
  }
  type Outcome = Promise<{ success: true; data: Output } | { success: false; data: Output & { message: string; code: number | string | null } }>
  interface ExecOptions {
    cwd?: string
    env?: Record<string, string | undefined>
    /** In milliseconds. */
    timeout?: number
  }
  export function execAsync(script: string, options?: ExecOptions): Outcome
  export function execBinary(input: ExecOptions & { binaryPath: string; args?: string[]; timeoutMillis?: number }): Outcome
  export function execBinary(binaryPath: string, args?: string[], options?: ExecOptions): Outcome
  export function pathExists(path: string): Promise<boolean>
  export function shellSingleQuote(text: string): string
  export function success<T>(data: T): { success: true; data: T }
  export function failure<T>(data: T): { success: false; data: T }
}

declare module '@lumpcode/recipes' {
  import type * as lump from '@lumpcode/cli-types'

  interface Round {
    /** Counts from 0. */
    currentIteration: number
    prevValidateCommandResult: string | null
    prevValidateCommandDescriptor: lump.CommandDescriptor | null
  }
  export type ValidationCommandFn = (input: lump.CommandFnInput & Round) => lump.MaybePromise<lump.CommandDescriptor | null | undefined>
  type Check = string | lump.CommandDescriptor | ValidationCommandFn
  type RoundSteps = (input: lump.PromptFnInput & Round) => lump.MaybePromise<lump.Steps>
  interface LoopOptions {
    validationCommandFn?: Check
    isValidationCommandResultOk?: (input: lump.PostCommandExecFnInput & { currentIteration: number }) => boolean
    maxIterations?: number
    /** lump never pushes work whose check has failed. */
    pushOnValidationFailure?: false
  }
  export function retryUntilGreen(options: LoopOptions & { steps: lump.Steps; fixSteps?: RoundSteps }): lump.Step[]
  export function getRecursiveSteps(options: LoopOptions & { getFirstSteps?: RoundSteps }): lump.Step[]
  export const retryUntilGreenSteps: typeof retryUntilGreen
  export const getValidationLoopSteps: typeof getRecursiveSteps
  export function requireArtifactStep(variable: string): ValidationCommandFn
  export function resolveImplValidateCommand(check: Check): ValidationCommandFn
  export function shellCommand(script: string): lump.CommandDescriptor

  export interface BaseBacklogItem {
    name: string
    task: string
    priority: number
    dependsOn?: string[]
  }
  export interface BacklogPaths {
    lumpPath: string
    lumpName: string
    backlogItemsDir: string
  }
  type ParseItem<Item> = (item: BaseBacklogItem, folder: string, raw: any) => Item
  type Resolution = { ignored: true } | { stage: string; contextName?: string; variables?: lump.ContextVariables; additionalDependsOnContexts?: string[] }
  type RecipeOptions<V, SV> = lump.LumpJsConfig<V, SV> & { configUrl: string | { href: string }; backlogItemsDir?: string }
  export function backlog<Item = BaseBacklogItem>(
    options: RecipeOptions<lump.LumpVariables, lump.StepVariables> & {
      parseItem?: ParseItem<Item>
      includeUmbrellaParents?: boolean
      stages: Record<string, { steps?: lump.Steps; completion?: 'keepPending' | 'moveToDone' }>
      resolveItem(input: { item: Item; paths: BacklogPaths; discoveryBranch: string }): lump.MaybePromise<Resolution>
    },
  ): lump.LumpJsConfig
  export function featureBacklog<V = lump.LumpVariables, SV = lump.StepVariables>(
    options: RecipeOptions<V, SV> & {
      implValidateCommand?: Check
      promptFns?: Partial<Record<'req' | 'testPlan' | 'testImpl' | 'impl' | 'directImpl', lump.PromptFn<V, SV>>>
      primaryDiscoveryBranch?: string
      itemDiscoveryBranchPrefix?: string
    },
  ): lump.LumpJsConfig<V, SV>
  export const defaultReqPrompt: lump.PromptFn
  export const defaultTestPlanPrompt: lump.PromptFn
  export const defaultTestImplPrompt: lump.PromptFn
  export const defaultImplPrompt: lump.PromptFn
  export const defaultDirectImplPrompt: lump.PromptFn
  export function defaultReqFixPrompt(checkOutput?: string | null): lump.PromptFn
  export function defaultTestPlanFixPrompt(checkOutput?: string | null): lump.PromptFn
  export function abstractionBacklog<V = lump.LumpVariables, SV = lump.StepVariables>(
    options: RecipeOptions<V, SV> & { implValidateCommand?: Check; implSteps?: lump.Steps<V, SV> },
  ): lump.LumpJsConfig<V, SV>
  export function abstractionFinder<V = lump.LumpVariables, SV = lump.StepVariables>(
    options: RecipeOptions<V, SV> & {
      maxPendingAbstractions?: number
      scanDirectories?: string[]
      utilDir?: string
      scanCommand?: Check
      customPrompt?: string | lump.PromptFn<V, SV>
    },
  ): lump.LumpJsConfig<V, SV>
  export function folderBacklogContexts<Item = BaseBacklogItem>(options: {
    backlogItemsDir: string
    includeUmbrellaParents?: boolean
    parseItem?: ParseItem<Item>
    parseContext?: (item: Item, folder: string) => lump.MaybePromise<{ parsed?: Partial<lump.Context>; ignored?: boolean }>
  }): lump.GetContextListFn
  export function folderSetTaskDoneStep(options?: { itemsDirVarName?: string; nameVarName?: string }): lump.Step
  export function ymlBacklogContexts<Item = BaseBacklogItem>(options: {
    backlogFilePath: string
    parseItem?: (item: BaseBacklogItem, index: number, raw: any) => Item
    parseContext?: (item: Item, index: number) => lump.MaybePromise<{ parsed?: Partial<lump.Context>; ignored?: boolean }>
  }): lump.GetContextListFn
  export function setTaskDoneStep(options: { backlogVarName: string; doneVarName: string }): lump.Step
  export function listTodoRelativeDirs(todoDir: string, options?: { includeUmbrellaParents?: boolean }): Promise<string[]>
  export function validateBaseBacklogItem(raw: unknown, location: string): BaseBacklogItem
  export function projectRootFromConfigUrl(configUrl: string | { href: string }): string
  export function resolveBacklogPaths(configUrl: string | { href: string }, overrides?: { backlogItemsDir?: string }): BacklogPaths

  type ValueOr<T, In> = T | ((input: In) => lump.MaybePromise<T>)
  export function ephemeralContextListFn(options?: {
    contextCount?: ValueOr<number, lump.GetContextListFnInput>
    contextName?: ValueOr<string, { index: number; count: number }>
    variables?: ValueOr<lump.ContextVariables, { contextName: string; index: number; count: number }>
  }): lump.GetContextListFn
  export function openPrPostTeardown(options: {
    provider: 'github'
    lumpName?: string
    title?: (input: lump.PostSetupWorkspaceFnInput) => lump.MaybePromise<string>
    body?: (input: lump.PostSetupWorkspaceFnInput) => lump.MaybePromise<string>
  }): lump.PostTeardownWorkspaceFn
}

declare module 'js-yaml' {
  export function load(text: string, options?: { filename?: string }): any
  export function dump(value: unknown, options?: object): string
  const yaml: { load: typeof load; dump: typeof dump }
  export default yaml
}
