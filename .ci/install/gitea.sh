#!/bin/sh
# Installs Gitea, which the integration tests start on loopback, into $TOOLS/bin.
exec "$(dirname "$0")/../conda-tool" gitea 1.25.5
