// These exist for their types, and return what they are given.
const same = (value) => value

export {
  same as defineConfig,
  same as defineCommand,
  same as defineCommandModule,
  same as defineCommandSetup,
  same as defineCommandTeardown,
  same as defineStep,
  same as defineBaseBranchFn,
  same as defineBranchFn,
  same as defineCommandFn,
  same as defineContextMatchFn,
  same as defineContextOptionsFn,
  same as defineDisabledFn,
  same as defineGetContextListFn,
  same as definePostCommandExecFn,
  same as definePostSetupWorkspaceFn,
  same as definePostTeardownWorkspaceFn,
  same as definePromptFn,
  same as defineSetupFn,
  same as defineStepsFn,
  same as defineTeardownFn,
}
