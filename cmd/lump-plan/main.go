// Lump-plan checks a lump and previews its contexts, prompts and branches. It
// starts no agent and writes nothing. It is the same as "lump plan".
package main

import (
	"os"

	"github.com/lump/lump/internal/cli"
)

func main() { os.Exit(cli.PlanMain(os.Args)) }
