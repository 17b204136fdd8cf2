#!/bin/sh
# Installs a git that has reftable and hooks in its settings, as $TOOLS/bin/new-git. Other tests use the system's.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

prefix="$TOOLS/new-git"
if [ ! -x "$prefix/bin/git" ]; then
	micromamba create -q -y -p "$prefix" -c conda-forge 'git>=2.54'
fi
mkdir -p "$TOOLS/bin"
ln -sf "$prefix/bin/git" "$TOOLS/bin/new-git"
