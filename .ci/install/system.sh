#!/bin/sh
# Installs the Debian packages that tests use, such as a browser for the report.
set -eu

missing=
for pair in chromium:chromium zsh:zsh fish:fish ps:procps unshare:util-linux ip:iproute2 ssh-keygen:openssh-client man:man-db git-crypt:git-crypt bwrap:bubblewrap curl:curl npm:npm; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0
as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086 # One word for each package.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
