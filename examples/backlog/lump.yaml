# Works through the tasks in tasks/todo, a branch for each. A task waits until those it depends on are merged.
# Copy this folder to .lump/lumps/, commit it, and run: lump run backlog
contexts:
  backlog: tasks
command: claude
requireChanges: true
maxOpenBranches: 3
steps:
  - retryUntilGreen:
      steps:
        - prompt: "{TASK}"
      verify: go test ./...
