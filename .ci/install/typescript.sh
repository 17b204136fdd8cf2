#!/bin/sh
# Installs the TypeScript compiler, which checks the type declarations.
set -eu
version=5.9.3
dir=$TOOLS/typescript-$version
[ -x "$dir/node_modules/.bin/tsc" ] || npm install --silent --no-audit --no-fund --prefix "$dir" "typescript@$version"
mkdir -p "$TOOLS/bin"
ln -sf "$dir/node_modules/.bin/tsc" "$TOOLS/bin/tsc"
