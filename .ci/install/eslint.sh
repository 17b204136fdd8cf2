#!/bin/sh
# Installs ESLint, whose output a lump reads as findings.
set -eu
version=10.16.0
dir=$TOOLS/eslint-$version
[ -x "$dir/node_modules/.bin/eslint" ] ||
	npm install --silent --no-audit --no-fund --prefix "$dir" "eslint@$version"
mkdir -p "$TOOLS/bin"
ln -sf "$dir/node_modules/.bin/eslint" "$TOOLS/bin/eslint"
