# A stand-in for a coding agent. A real one would act on the prompt on stdin.
cat >/dev/null
file=$LUMP_VAR_FILE
grep -q '^# Purpose:' "$file" && exit
text=$(sed 1d "$file")
printf '#!/bin/sh\n# Purpose: %s the project.\n%s\n' "$LUMP_VAR_NAME" "$text" >"$file"
echo "Described $file."
