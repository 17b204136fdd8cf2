package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// A lump built in code, with a Go function in the agent's place.
func Example() {
	ctx := context.Background()
	dir := scratchRepository(ctx, "notes/apples.txt", "notes/pears.txt")
	defer os.RemoveAll(filepath.Dir(dir))
	repo, err := workspace.Open(ctx, dir)
	check(err)
	defer repo.Close()

	shout := steps.CommandFunc(func(_ context.Context, call *steps.Call) (steps.Result, error) {
		file, _ := call.Lookup("FILE")
		return steps.Result{}, os.WriteFile(filepath.Join(call.Run.Workspace, file), []byte(strings.ToUpper(call.Prompt)), 0o666)
	})
	e, err := engine.New(repo, &engine.Lump{
		Name:     "shout",
		Contexts: contexts.Paths(contexts.PathTemplate{Variable: "FILE", Template: "notes/{NAME}.txt"}),
		Steps: []steps.Step{
			{Prompt: steps.Text("buy {NAME}"), CommandFn: shout},
			{Run: steps.Shell("grep BUY {FILE}"), Save: "found"},
		},
		Teardown: func(_ context.Context, call *steps.Call) error {
			found, _ := call.Run.State.Get("found")
			fmt.Println(call.Run.Context.Name, "says", found)
			return nil
		},
	}, engine.Options{})
	check(err)

	summary, err := e.Run(ctx, engine.RunOptions{})
	check(err)
	for _, branch := range summary.Branches {
		fmt.Println(branch.Name, branch.Status)
	}
	// Output:
	// apples says BUY APPLES
	// pears says BUY PEARS
	// lump/shout/apples branchPushed
	// lump/shout/pears branchPushed
}

func scratchRepository(ctx context.Context, files ...string) string {
	top, err := os.MkdirTemp("", "example-")
	check(err)
	dir := filepath.Join(top, "project")
	for _, file := range files {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o777))
		check(os.WriteFile(filepath.Join(dir, file), nil, 0o666))
	}
	check(workspace.Create(ctx, dir, filepath.Join(top, "remote.git")))
	return dir
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
