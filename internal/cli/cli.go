// Package cli is lump's command line: it reads flags, calls the packages that do
// the work, and prints what they return.
//
// Each command is a method of App in a file of its own. A command returns an
// error, and Main alone prints it and picks the exit code. Start at Main.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/ui"
)

// App is a program's streams.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Stopping, if set, says what the first Ctrl+C does, where it is not to stop after the teardowns.
	Stopping string

	actions *ui.Actions
	// directories are the values of -C.
	directories []string
	// printErr is the first error of printf.
	printErr error
}

// Main runs lump, and returns the exit code. Called by a link named lumbergh it is
// `lump task`, and by one named lump-plan it is `lump plan`.
func Main(args []string) int {
	a := &App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	switch filepath.Base(args[0]) {
	case "lumbergh":
		return a.Run(program("lumbergh", a.taskCommand()), args)
	case "lump-plan":
		return PlanMain(args)
	}
	return a.Run(a.lump(), args)
}

// PlanMain runs lump-plan, which is `lump plan`, and returns the exit code.
func PlanMain(args []string) int {
	a := &App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	return a.Run(program("lump-plan", a.planCommand()), args)
}

func (a *App) lump() *cli.App {
	return &cli.App{
		Name:  "lump",
		Usage: "make one change in many places of a git repository, with coding agents",
		Description: "A lump is a YAML file that lists places to change, such as files or tickets, and the steps to take in each.\n" +
			"Each such place is a context. lump has a coding agent do each one, checks the result, and gets it merged.\n\n" +
			"Example:\n   lump demo            see it work in a scratch repository\n   lump init            start a lump here\n   lump run NAME        do its contexts, and push the branches",
		// The library sorts the stages by name, which their numbers keep in order.
		Commands: slices.Concat(
			stage("1. Set up", a.demoCommand(), a.initCommand(), a.newCommand(), a.doctorCommand()),
			stage("2. Try it on a few", a.listCommand(), a.planCommand(), a.diffCommand(), a.reviewCommand(), a.shellCommand(), a.tryCommand()),
			stage("3. Run", a.runCommand(), a.workerCommand(), a.taskCommand()),
			stage("4. See where it stands", a.statusCommand(), a.logsCommand(), a.reportCommand()),
			stage("5. Get it merged", a.syncCommand(), a.mergeCommand(), a.closeCommand()),
			stage("6. Correct and tidy up", a.doneCommand(), a.resetCommand(), a.cleanCommand()),
			stage("7. For editors and shells", a.schemaCommand(), a.completionCommand()),
		),
	}
}

// stage puts commands under one heading of the help.
func stage(name string, commands ...*cli.Command) []*cli.Command {
	for _, command := range commands {
		command.Category = name
	}
	return commands
}

// program makes a program of one command.
func program(name string, command *cli.Command) *cli.App {
	return &cli.App{
		Name:        name,
		Usage:       command.Usage,
		ArgsUsage:   command.ArgsUsage,
		Args:        true,
		Description: command.Description,
		Flags:       command.Flags,
		Before:      command.Before,
		Action:      command.Action,
		Commands:    command.Subcommands,
		// A lump may be named "help", so that word must stay an argument.
		HideHelpCommand: true,
	}
}

// Run runs a program to its end, and returns the exit code.
func (a *App) Run(app *cli.App, args []string) int {
	a.joinActions()
	ctx, stop := a.watchSignals()
	defer stop()
	err := a.dispatch(ctx, app, args)
	return a.exit(ctx, cmp.Or(err, a.printErr))
}

func (a *App) dispatch(ctx context.Context, app *cli.App, args []string) error {
	app.Version = version()
	app.HelpName = app.Name
	app.Flags = append(app.Flags, directoryFlag())
	app.Reader = a.Stdin
	app.Writer = a.Stdout
	app.ErrWriter = a.Stderr
	// The library would split a flag's value at commas, which a file's name may hold.
	app.DisableSliceFlagSeparator = true
	app.ExitErrHandler = func(*cli.Context, error) {}
	app.OnUsageError = onUsageError
	if app.Action == nil {
		app.Action = chooseCommand
	}
	var noSuchHelp error
	app.CommandNotFound = func(c *cli.Context, name string) { noSuchHelp = usagef(c, "there is no command %q", name) }
	prepare(app.Commands)
	switch {
	case len(args) > 1 && args[1] == completeVerb:
		a.complete(ctx, app, args[2:])
		return nil
	case len(args) > 1 && args[1] == manVerb:
		return a.man(app)
	}
	args, err := a.changeDirectory(args[1:])
	if err != nil {
		return err
	}
	err = app.RunContext(ctx, append([]string{app.Name}, flagsFirst(app.Flags, app.Commands, args)...))
	return cmp.Or(err, noSuchHelp)
}

func prepare(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = onUsageError
		command.HideHelpCommand = true
		if command.Action == nil {
			command.Action = chooseCommand
		}
		prepare(command.Subcommands)
	}
}

// spareMemory makes the garbage collector run more often. It is for commands that hold
// every context at once, where it trades some time on a second core for a quarter less memory.
func spareMemory(*cli.Context) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
	return nil
}

// release is set by the linker in a release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return release
}

// printf writes to stdout. If that fails, as on a full disk, the command goes on and fails at its end.
func (a *App) printf(format string, args ...any) {
	_, err := fmt.Fprintf(a.Stdout, format, args...)
	a.printErr = cmp.Or(a.printErr, err)
}
