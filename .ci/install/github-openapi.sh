#!/bin/sh
# Puts GitHub's own descriptions of its API in $TOOLS/github-openapi.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

version=24.0.0
dir="$TOOLS/github-openapi-$version"
if [ ! -e "$dir/complete" ]; then
	mkdir -p "$dir"
	# Unpacked whole, the package is several times larger than the two files.
	(cd "$dir" && archive=$(npm pack --silent "@octokit/openapi@$version") &&
		tar -xzf "$archive" --strip-components=2 package/generated/api.github.com.json package/generated/ghes-3.17.json &&
		rm "$archive" && touch complete)
fi
ln -sfn "$dir" "$TOOLS/github-openapi"
