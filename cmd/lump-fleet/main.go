// Lump-fleet runs one lump across many machines, on Temporal. It is a program of
// its own so that lump does not pay for Temporal's SDK at start-up.
package main

import (
	"os"

	"github.com/lump/lump/internal/fleet"
)

func main() { os.Exit(fleet.Main(os.Args)) }
