package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
)

// BoolFlag is a switch, whose help does not say that it is off by default.
func BoolFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

// countFlag is a flag that takes a number from 1 up.
func countFlag(name, usage, otherwise string, aliases ...string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, DefaultText: otherwise, Aliases: aliases, Action: func(c *cli.Context, n int) error {
		if n < 1 {
			return usagef(c, "--%s is %d, and must be 1 or more", name, n)
		}
		return nil
	}}
}

func jsonFlag(usage string) cli.Flag { return BoolFlag("json", usage) }

func noFetchFlag() cli.Flag { return BoolFlag("no-fetch", "go by the last fetch") }

func modeFlag() cli.Flag {
	return &cli.StringFlag{Name: "mode", Usage: "use the clone in `MODE`: shared, or dedicated, which resets it first"}
}

func verboseFlag() cli.Flag {
	return BoolFlag("verbose", "show each step, and all that commands print")
}

func budgetFlag() cli.Flag {
	return &cli.Float64Flag{Name: "budget-usd", Usage: "start nothing new once `DOLLARS` are spent", DefaultText: "no limit"}
}

func shardFlag() cli.Flag {
	return &cli.StringFlag{Name: "shard", Usage: "take share `I/N` of the contexts, counting from 1"}
}

// narrowingFlags are the selectors that every command on some of a lump's contexts takes.
func narrowingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "context", Usage: "take only the contexts that match `NAME` or a glob", KeepSpace: true},
		&cli.StringSliceFlag{Name: "status", Usage: "take only the contexts that have `STATUS`, or whose open branch is in that state"},
		&cli.StringSliceFlag{Name: "branch", Usage: "take only the contexts on the branch `NAME`, or on those that match a glob"},
		&cli.IntSliceFlag{Name: "pr", Usage: "take only the contexts of the pull request `N`"},
		&cli.StringSliceFlag{Name: "exclude", Usage: "leave out the contexts that match `GLOB`", KeepSpace: true},
	}
}

// SettingFlags are the flags that override a lump's file.
func SettingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "var", Usage: "set a variable of the lump, as `NAME=VALUE`", KeepSpace: true},
		&cli.StringSliceFlag{Name: "repo", Usage: "take only those of the lump's repositories that match `GLOB`"},
		&cli.StringFlag{Name: "command", Usage: "send prompts to the command `NAME` by default"},
		&cli.StringFlag{Name: "base", Usage: "start from `BRANCH`"},
		&cli.StringFlag{Name: "discovery-branch", Usage: "read the lump from `BRANCH`, of those that it allows"},
		&cli.StringFlag{Name: "workspace", Usage: "work in `KIND`: worktree, branch or inplace"},
	}
}

// SelectorFlags are the flags that choose contexts.
func SelectorFlags() []cli.Flag {
	return append(narrowingFlags(),
		countFlag("limit", "take the first `N` contexts", "all"),
		countFlag("sample", "take `N` contexts as a pilot, the same each time; a run of it does not push", "no pilot"),
		BoolFlag("failed", "take only failed contexts, however often they were tried"),
		&cli.StringFlag{Name: "cause", Usage: "take only the failures with this `ID` from status --failures"},
		BoolFlag("redo", "take contexts that are done too, and replace their work"),
		BoolFlag("outdated", "take only the unmerged work of an earlier version of the lump, and replace it"),
		shardFlag(),
	)
}

// FailureFlags are the flags that say how far a run goes.
func FailureFlags() []cli.Flag {
	return []cli.Flag{
		BoolFlag("keep-going", "go on with the other contexts when one fails", "k"),
		countFlag("max-failures", "keep going until `N` contexts have failed", "no limit"),
		budgetFlag(),
	}
}

// Overrides reads SettingFlags, --jobs and --budget-usd.
func Overrides(c *cli.Context) (lumpfile.Overrides, error) {
	o := lumpfile.Overrides{
		Command:         c.String("command"),
		BaseBranch:      c.String("base"),
		DiscoveryBranch: c.String("discovery-branch"),
		Workspace:       engine.WorkspaceKind(c.String("workspace")),
		Jobs:            c.Int("jobs"),
		BudgetUSD:       c.Float64("budget-usd"),
		Repos:           c.StringSlice("repo"),
		Variables:       map[string]string{},
	}
	if c.IsSet("budget-usd") && !(o.BudgetUSD > 0) {
		return o, usagef(c, "--budget-usd must be more than 0")
	}
	for _, pair := range c.StringSlice("var") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return o, usagef(c, "--var %q is not NAME=VALUE", pair)
		}
		o.Variables[name] = value
	}
	return o, nil
}

// selection reads those of SelectorFlags that a command has.
func selection(c *cli.Context) (engine.Selection, error) {
	sel := engine.Selection{
		Contexts:     c.StringSlice("context"),
		Limit:        c.Int("limit"),
		Sample:       c.Int("sample"),
		Failed:       c.Bool("failed"),
		Cause:        c.String("cause"),
		Redo:         c.Bool("redo"),
		Outdated:     c.Bool("outdated"),
		Branches:     c.StringSlice("branch"),
		PullRequests: c.IntSlice("pr"),
		Exclude:      c.StringSlice("exclude"),
	}
	for _, list := range c.StringSlice("status") {
		sel.Statuses = append(sel.Statuses, strings.Split(list, ",")...)
	}
	if c.IsSet("shard") {
		shard := c.String("shard")
		_, _ = fmt.Sscanf(shard, "%d/%d", &sel.Shard, &sel.Shards)
		wellFormed := shard == fmt.Sprintf("%d/%d", sel.Shard, sel.Shards)
		if !wellFormed || sel.Shard < 1 || sel.Shard > sel.Shards {
			return sel, usagef(c, "--shard %q is not I/N with I from 1 to N, such as 1/4", shard)
		}
	}
	return sel, nil
}

// RunOptions reads SelectorFlags, FailureFlags and --no-push.
func RunOptions(c *cli.Context) (engine.RunOptions, error) {
	sel, err := selection(c)
	return engine.RunOptions{
		Selection:   sel,
		KeepGoing:   c.Bool("keep-going"),
		MaxFailures: c.Int("max-failures"),
		NoPush:      c.Bool("no-push"),
	}, err
}
