//go:build integration

package script

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const typedConfig = `
import { defineConfig } from '@lumpcode/cli-utils'
import { execAsync } from '@lumpcode/core'
import { backlog, openPrPostTeardown, retryUntilGreen, shellCommand } from '@lumpcode/recipes'
import yaml from 'js-yaml'

export default defineConfig<{ model: string }>({
  contextListJson: { FILE: 'src/{NAME}.ts' },
  setupFn: ({ lumpVariables }) => ({ contextRunState: { model: lumpVariables.model.trim() } }),
  steps: [
    { promptTemplate: 'Ask.', postCommandExecFn({ commandResult, contextRunState }) { contextRunState.said = commandResult.trim() } },
    async ({ contextRunState }) => (contextRunState.said ? [{ promptFn: ({ context }) => context.name }] : []),
    ...retryUntilGreen({ steps: ['Fix.'], validationCommandFn: ({ currentIteration }) => shellCommand(currentIteration.toFixed()) }),
  ],
})
backlog({ configUrl: '', stages: { a: { steps: [], completion: 'moveToDone' } }, resolveItem: ({ item }) => ({ stage: item.task }) })
backlog({ configUrl: '', includeUmbrellaParents: true, stages: { a: { completion: 'moveToDone' } }, resolveItem: () => ({ ignored: true }) })
retryUntilGreen({ steps: [], validationCommandFn: 'make test' })
openPrPostTeardown({ provider: 'github', title: async () => 'a', body: async () => 'b' })
yaml.dump(yaml.load('a: 1'))
execAsync('make', { env: { A: 'b' }, timeout: 1000 }).then((result) => {
  // @ts-expect-error A child that a signal has ended has no code.
  if (!result.success) result.data.code.toString()
})
// @ts-expect-error A misspelt key.
defineConfig({ steps: [{ promptTemplat: 'x' }] })
// @ts-expect-error A prompt is a string.
defineConfig({ steps: [{ promptFn: () => 1 }] })
`

func TestTypesCheckAConfig(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"lump.d.ts": Types, "config.ts": typedConfig} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "tsc", "--noEmit", "--strict", "--target", "es2022", "lump.d.ts", "config.ts")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
