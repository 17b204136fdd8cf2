task: Describe the --version flag in README.md.
priority: 2
dependsOn: [version-flag]
