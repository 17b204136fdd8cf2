# Writes a test for each Go file that has none, and keeps at it until the test passes.
# Copy this folder to .lump/lumps/ and run: lump run missing-tests --sample 3
contexts:
  paths:
    FILE: "{PACKAGE...}/{NAME}.go"
  missing:
    TEST: "{PACKAGE...}/{NAME}_test.go"
  exclude: ["**/*_test.go", "**/testdata/**", "vendor/**"]
command: claude
# The agent cannot make its test pass by changing the code.
scope: ["{TEST}"]
steps:
  - retryUntilGreen:
      # A package that is broken already is not worth an agent's time.
      baseline: pass
      steps:
        - prompt: Write {TEST}, with table-driven tests for @{FILE}. Change no other file.
      verify: go test ./{PACKAGE}
  - requireArtifact: "{TEST}"
