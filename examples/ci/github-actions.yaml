# Copy this to .github/workflows/lump.yaml. It runs the lump "lint" every night in four shards.
name: lump

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

# Locks do not reach across clones, so two runs at once would pay for the same work.
concurrency:
  group: lump-lint
  cancel-in-progress: false

permissions:
  contents: write
  pull-requests: write

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      # One shard's failure must not cancel the agents of the others.
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      # What the job's own token pushes or opens does not start your CI. Set the
      # secret LUMP_TOKEN to a token that may write contents and pull requests.
      # If the lump changes .github/workflows, it must also be allowed to write
      # workflows, which the job's own token never is.
      - uses: actions/checkout@v5
        with:
          token: ${{ secrets.LUMP_TOKEN || github.token }}
          fetch-depth: 0

      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false

      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false

      - name: Install lump and the agent
        run: |
          go install github.com/lump/lump/cmd/lump@latest
          npm install -g @anthropic-ai/claude-code

      # The source of the contexts runs in this checkout. Worktrees get their own
      # dependencies from the lump's postSetupWorkspaceCommand.
      - name: Install the project's dependencies
        run: npm ci

      # With exec, a cancelled job's signal reaches lump.
      - name: Run the lump
        run: exec lump run lint --shard "$SHARD" --keep-going --budget-usd 20
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          GITHUB_TOKEN: ${{ secrets.LUMP_TOKEN || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # For the agent copilot, which would otherwise sign in with GITHUB_TOKEN:
          # COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}

      - name: Write the report
        if: ${{ !cancelled() }}
        run: lump report lint --no-fetch --output "$RUNNER_TEMP/lump.html"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: lump-report-${{ matrix.shard }}
          path: ${{ runner.temp }}/lump.html
