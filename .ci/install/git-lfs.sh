#!/bin/sh
# Installs git-lfs, which the tests of large files use, into $TOOLS/bin.
exec "$(dirname "$0")/../conda-tool" git-lfs 3.7.1
