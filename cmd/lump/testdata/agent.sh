# The model of the scripts on open branches. Its first turn changes "old" to "new" in
# $FILE, and runs $FIRST. A repair runs $REPAIR. Each turn adds a line to $WORK/calls,
# and leaves its prompt in $WORK/prompt.
set -e
cat >"$WORK/prompt.$$"
if grep -q '^# The original task' "$WORK/prompt.$$"; then turn=repair; else turn=first; fi
mv "$WORK/prompt.$$" "$WORK/prompt"
echo "$turn $FILE" >>"$WORK/calls"
if [ $turn = repair ]; then
	eval "$REPAIR"
else
	text=$(sed s/old/new/ "$FILE")
	echo "$text" >"$FILE"
	eval "$FIRST"
fi
