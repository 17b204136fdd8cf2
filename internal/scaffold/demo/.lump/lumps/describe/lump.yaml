# Give each script that lacks one a line that says what it is for.
contexts:
  paths:
    FILE: src/{NAME}.sh
command: stand-in
commands:
  stand-in:
    run: sh {LUMP_DIR}/stand-in.sh
scope: ["{FILE}"]
steps:
  - retryUntilGreen:
      steps:
        - prompt: Add a "# Purpose:" comment to @{FILE}, and change nothing else.
      verify: sh -n {FILE} && grep -q '^# Purpose:' {FILE}
