// Lump applies one change to many parts of a git repository, with coding agents
// or plain commands. Run "lump demo" to see it work, and "lump --help" for more.
package main

import (
	"os"

	"github.com/lump/lump/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
