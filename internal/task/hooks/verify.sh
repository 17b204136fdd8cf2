#!/usr/bin/env bash
# Runs after each turn, and prints DONE or FOLLOWUP:<instruction>. Other text goes to stderr.
#   $1                        the project's folder
#   $LUMBERGH_INITIAL_BRANCH  the branch that the task started on
set -euo pipefail
cd "$1"
base=${LUMBERGH_INITIAL_BRANCH:-$LUMP_BASE_BRANCH}

follow_up() {
	echo "FOLLOWUP:$1"
	exit 0
}

branch=$(git branch --show-current)
if [ -z "$branch" ] || [ "$branch" = "$base" ]; then
	follow_up "You are not on a feature branch. Create one now with git switch -c, and finish the task there."
fi

changes=$(git status --porcelain -uno)
[ -z "$changes" ] || follow_up "You have uncommitted changes. Finish the task, then commit them on $branch."

commits=$(git rev-list --count "refs/heads/$base..HEAD")
[ "$commits" -gt 0 ] || follow_up "$branch has no new commits. Do the task now, and commit it."

pulls=$(gh pr list --head "$branch" --json url --jq '.[].url' 2>/dev/null) ||
	pulls=$("$LUMP_PROGRAM" task --open-pull-requests "$branch")
if [ "$pulls" = "no forge" ]; then
	echo "No forge found: skipping the pull-request check." >&2
elif [ -z "$pulls" ]; then
	follow_up "$branch has no pull request. Push it, and open one into $base that refers to the issue."
fi

echo DONE
