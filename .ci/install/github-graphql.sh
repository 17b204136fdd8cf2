#!/bin/sh
# Puts GitHub's own schema of its GraphQL API in $TOOLS/github-graphql.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

version=16.0.0
dir="$TOOLS/github-graphql-$version"
if [ ! -e "$dir/complete" ]; then
	mkdir -p "$dir"
	(cd "$dir" && archive=$(npm pack --silent "@octokit/graphql-schema@$version") &&
		tar -xzf "$archive" --strip-components=1 package/schema.graphql &&
		rm "$archive" && touch complete)
fi
ln -sfn "$dir" "$TOOLS/github-graphql"
