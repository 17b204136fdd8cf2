#!/bin/sh
# Installs Gitea, which the integration tests start on loopback, into $TOOLS/bin.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

version=1.25.5
prefix="$TOOLS/gitea-$version"
if [ ! -x "$prefix/bin/gitea" ]; then
	micromamba create -q -y -p "$prefix" -c conda-forge "gitea=$version"
fi
mkdir -p "$TOOLS/bin"
ln -sf "$prefix/bin/gitea" "$TOOLS/bin/gitea"
