version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - nilnesserr
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # A buffered writer keeps its error for Flush.
        - fmt.Fprint(*bufio.Writer)
        - fmt.Fprintf(*bufio.Writer)
        - fmt.Fprintln(*bufio.Writer)
    misspell:
      ignore-rules: [ther]
    revive:
      enable-default-rules: true
      rules:
        - name: empty-block
          disabled: true
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These methods of workspace.Repo are deprecated for importers, and lump still uses them.
      - linters: [staticcheck]
        text: "SA1019: .* is lump's own plumbing"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lump/lump]
