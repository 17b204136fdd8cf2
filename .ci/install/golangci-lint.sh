#!/bin/sh
# Installs the linter into $TOOLS/bin. Building it from source would take minutes.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

version=2.12.2
prefix="$TOOLS/golangci-lint-$version"
if [ ! -x "$prefix/bin/golangci-lint" ]; then
	micromamba create -q -y -p "$prefix" -c conda-forge --no-deps "golangci-lint=$version"
fi
mkdir -p "$TOOLS/bin"
ln -sf "$prefix/bin/golangci-lint" "$TOOLS/bin/golangci-lint"
