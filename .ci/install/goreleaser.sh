#!/bin/sh
# Installs goreleaser, which builds a release, into $TOOLS/bin.
exec "$(dirname "$0")/../conda-tool" goreleaser 2.11.2
