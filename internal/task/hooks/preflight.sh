#!/usr/bin/env bash
# Runs once, before the agent. Exit 0 to let the task start.
#   $1  the project's folder
#   $2  the task
set -euo pipefail
cd "$1"
task=$2

fail() {
	echo "$1" >&2
	exit 1
}

git rev-parse -q --verify HEAD >/dev/null 2>&1 ||
	fail "This is not a git repository with a commit. Run git init and git commit first."

branch=$(git branch --show-current)
[ "$branch" = "$LUMP_BASE_BRANCH" ] ||
	fail "You are on ${branch:-a detached HEAD}, not on $LUMP_BASE_BRANCH. Run: git switch $LUMP_BASE_BRANCH"

changes=$(git status --porcelain -- :/ ':!.lump' ':!.lumbergh')
[ -z "$changes" ] || fail "$changes
There are uncommitted changes. Commit them, or run: git stash -u"

if git rev-parse -q --verify '@{upstream}' >/dev/null 2>&1; then
	git pull -q --ff-only --no-rebase || fail "Cannot fast-forward $branch. Bring it up to date with git pull."
fi

# Each line is an open pull request: its URL, branch, title and body, apart by tabs.
pulls=$(gh pr list --state open --limit 1000 --json url,headRefName,title,body \
	--jq '.[] | [.url, .headRefName, .title, .body] | @tsv' 2>/dev/null) ||
	pulls=$("$LUMP_PROGRAM" task --open-pull-requests) ||
	fail "Cannot list the pull requests. Set the forge's token, or run: gh auth login"
mention='([Ii][Ss][Ss][Uu][Ee][Ss]?[ /#_-]*|#)'
if [ "$pulls" = "no forge" ]; then
	echo "No forge found: skipping the pull-request check." >&2
elif [[ $task =~ $mention([0-9]+) ]]; then
	issue=${BASH_REMATCH[2]}
	while IFS=$'\t' read -r url head text; do
		if [[ "$head $text" =~ $mention$issue([^0-9]|$) || /$head =~ /$issue- ]]; then
			fail "Issue $issue has an open pull request already: $url"
		fi
	done <<<"$pulls"
fi

if grep -qs '"test" *:' package.json && ! grep -q 'no test specified' package.json; then
	tests=(npm test)
elif [ -f go.mod ]; then
	tests=(go test ./...)
elif [ -f Cargo.toml ]; then
	tests=(cargo test)
elif [ -f pytest.ini ] || [ -f conftest.py ] || grep -qs pytest pyproject.toml setup.cfg tox.ini requirements*.txt; then
	tests=(pytest)
elif grep -qs '^test *:' Makefile; then
	tests=(make test)
else
	echo "No test command found: skipping the tests." >&2
	exit 0
fi
output=$("${tests[@]}" 2>&1) || fail "$(tail -n 30 <<<"$output")
The tests fail before any change. Make '${tests[*]}' pass first."
