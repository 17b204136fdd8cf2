#!/bin/sh
# Installs actionlint, which checks the example workflows, into $TOOLS/bin.
exec "$(dirname "$0")/../conda-tool" actionlint 1.7.12
