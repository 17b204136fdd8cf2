#!/usr/bin/env bash
# Takes one turn of the agent, and prints its answer.
#   $1                    the project's folder
#   $2                    the message
#   $LUMBERGH_SESSION_ID  the session to continue; empty in the first turn
# To be given a session in the next turn, write its id to $LUMP_SESSION_FILE.
# From opencode's JSON events, lump reads the answer and the session by itself.
set -euo pipefail
cd "$1"

printf '%s' "$2" |
	opencode run --format json --auto --dir "$1" ${LUMBERGH_SESSION_ID:+--session "$LUMBERGH_SESSION_ID"}
