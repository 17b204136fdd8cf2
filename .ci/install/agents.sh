#!/bin/sh
# Installs the agent programs that the integration tests drive into $TOOLS/bin,
# with the Node.js 22 that some of them need.
set -eu
: "${TOOLS:?set TOOLS to the folder that holds the test tools}"

packages="@anthropic-ai/claude-code@2.1.358
@openai/codex@0.177.3
opencode-ai@1.19.5
@google/gemini-cli@0.72.0
@github/copilot@1.0.102"

mkdir -p "$TOOLS/bin"
if [ ! -x "$TOOLS/node22/bin/node" ]; then
	micromamba create -q -y -p "$TOOLS/node22" -c conda-forge nodejs=22
fi
ln -sf "$TOOLS/node22/bin/node" "$TOOLS/bin/node"

if [ "$(cat "$TOOLS/agents/installed" 2>/dev/null)" != "$packages" ]; then
	mkdir -p "$TOOLS/agents"
	# shellcheck disable=SC2086 # one package a word
	PATH="$TOOLS/node22/bin:$PATH" npm install --prefix "$TOOLS/agents" --no-audit --no-fund --loglevel=error $packages
	echo "$packages" >"$TOOLS/agents/installed"
fi
for program in claude codex opencode gemini copilot; do
	ln -sf "$TOOLS/agents/node_modules/.bin/$program" "$TOOLS/bin/$program"
done
