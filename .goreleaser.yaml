version: 2
project_name: lump

before:
  hooks:
    - .ci/release-files

builds:
  - &program
    id: lump
    binary: lump
    main: ./cmd/lump
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/lump/lump/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: lump-fleet
    binary: lump-fleet
    main: ./cmd/lump-fleet

archives:
  - formats: [tar.gz]
    files:
      # A link to lump, which acts as lump-plan when it is called by that name.
      - {src: .release/bin/lump-plan, strip_parent: true}
      - LICENSE
      - README*
      - docs/*
      - {src: .release/completions/*, dst: completions}
      - {src: .release/man/*, dst: man}

nfpms:
  - formats: [deb]
    maintainer: The lump authors
    homepage: https://github.com/lump/lump
    description: Apply one change to many parts of a git repository, with coding agents
    license: Apache-2.0
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    contents:
      - {src: lump, dst: /usr/bin/lump-plan, type: symlink}
      - {src: lump, dst: /usr/bin/lumbergh, type: symlink}
      - {src: .release/completions/lump.bash, dst: /usr/share/bash-completion/completions/lump}
      - {src: .release/completions/lump.zsh, dst: /usr/share/zsh/vendor-completions/_lump}
      - {src: .release/completions/lump.fish, dst: /usr/share/fish/vendor_completions.d/lump.fish}
      # Bash and fish load a completion by its command's name.
      - {src: lump, dst: /usr/share/bash-completion/completions/lump-plan, type: symlink}
      - {src: lump.fish, dst: /usr/share/fish/vendor_completions.d/lump-plan.fish, type: symlink}
      - {src: .release/man/*, dst: /usr/share/man/man1/}
      - {src: LICENSE, dst: /usr/share/doc/lump/copyright}
