# Copy this into .gitlab-ci.yml, and add a pipeline schedule. It runs the lump "lint" in four shards.
#
# Set two masked CI/CD variables: ANTHROPIC_API_KEY, and GITLAB_TOKEN, an access token with the
# Developer role and the scopes api and write_repository. The job's own token opens no merge request.

.lump:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"

lump-install:
  extends: .lump
  stage: build
  image: golang:1.26
  variables:
    GIT_STRATEGY: none
  script:
    - CGO_ENABLED=0 GOBIN="$CI_PROJECT_DIR/.lump-bin" go install github.com/lump/lump/cmd/lump@latest
  artifacts:
    paths: [.lump-bin/lump]
    expire_in: 1 day

lump-run:
  extends: .lump
  stage: deploy
  needs: [lump-install]
  image: node:22
  parallel:
    matrix:
      - SHARD: [1/4, 2/4, 3/4, 4/4]
  # Locks do not reach across clones, so two runs of a shard at once would pay for the same work.
  resource_group: lump-lint-$SHARD
  timeout: 3h
  variables:
    GIT_DEPTH: "0"
  before_script:
    - mv .lump-bin/lump /usr/local/bin/
    - npm install -g @anthropic-ai/claude-code
    # The source of the contexts runs in this checkout. Worktrees get their own
    # dependencies from the lump's postSetupWorkspaceCommand.
    - npm ci
    # The runner has git put the job's token, which may not push, into the project's
    # plain address. An address with a user name is left alone.
    - git remote set-url origin "$CI_SERVER_PROTOCOL://lump@${CI_PROJECT_URL#*://}.git"
    # The empty helper drops the runner's own. The next reads the token when git asks,
    # so that no file holds it.
    - git config --replace-all "credential.$CI_SERVER_URL.helper" ""
    - git config --add "credential.$CI_SERVER_URL.helper" '!f() { echo "password=$GITLAB_TOKEN"; }; f'
  script:
    - lump run lint --shard "$SHARD" --keep-going --budget-usd 20
  after_script:
    - lump report lint --no-fetch --output lump.html
  artifacts:
    when: always
    paths: [lump.html]
