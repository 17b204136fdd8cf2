# Migrates files with a free local model, and pays for a strong one only where that fails twice.
# Copy this folder to .lump/lumps/ and run: lump run escalate
contexts:
  files: "**/*.go"
  contains: '"io/ioutil"'
  exclude: ["vendor/**"]
commands:
  weak: {agent: opencode, model: gemma4, endpoint: "http://localhost:11434/v1"}
  strong: {agent: claude, model: opus}
command: weak
scope: ["{FILE}"]
contextsPerBranch: 20
steps:
  - retryUntilGreen:
      steps:
        - prompt: Replace the deprecated io/ioutil in @{FILE} with its equivalents in io and os.
      verify: |
        if grep -n ioutil {FILE}; then exit 1; fi
        go vet ./{DIR}
      maxIterations: 3
      escalate: strong
