task: Add a --version flag that prints the version and exits.
priority: 1
