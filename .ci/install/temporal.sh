#!/bin/sh
# Installs the Temporal CLI, whose server the integration tests start on loopback, into $TOOLS/bin.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

version=1.7.0
prefix="$TOOLS/temporal-$version"
if [ ! -x "$prefix/bin/temporal" ]; then
	micromamba create -q -y -p "$prefix" -c conda-forge "temporalio-cli=$version"
fi
mkdir -p "$TOOLS/bin"
ln -sf "$prefix/bin/temporal" "$TOOLS/bin/temporal"
