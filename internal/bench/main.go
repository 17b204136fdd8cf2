// Bench measures the built lump program beside plain git, on repositories that it
// generates, and prints ratios and peak memory. From the module's root:
//
//	go run ./internal/bench [-rounds N] [-only REGEXP]
//
// Each round runs a case and then its baseline, each in a repository of its own
// where that matters, and the median of the rounds' ratios is reported, with
// their range. The table goes to stdout, and each limit that is exceeded to stderr.
// Start at benchmarks, in cases.go.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// measure is one timed command.
type measure struct {
	time time.Duration
	// peak is the largest resident size, in bytes, of the command or any process below it.
	peak int64
}

// benchmark is a row of the table.
type benchmark struct {
	name           string
	lump, baseline func() measure
	// maxRatio and maxMegabytes are the limits. A zero is no limit.
	maxRatio     float64
	maxMegabytes int64
}

// root is the temporary folder that holds the programs and the repositories.
var root string

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 3, "how often to run each case")
	only := flag.String("only", "", "run only the cases whose name matches")
	flag.Parse()
	if *rounds < 1 {
		log.Fatal("-rounds must be 1 or more")
	}
	wanted, err := regexp.Compile(*only)
	check(err)
	root, err = os.MkdirTemp("", "lump-bench-")
	check(err)
	defer os.RemoveAll(root)
	sh(".", `go build -o "$0/bin/" ./cmd/lump ./cmd/lump-plan`, root)
	for name, value := range map[string]string{
		"PATH":                filepath.Join(root, "bin") + ":" + os.Getenv("PATH"),
		"HOME":                root,
		"XDG_CACHE_HOME":      filepath.Join(root, "cache"),
		"XDG_STATE_HOME":      filepath.Join(root, "state"),
		"XDG_CONFIG_HOME":     root,
		"GIT_CONFIG_GLOBAL":   filepath.Join(root, "gitconfig"),
		"GIT_CONFIG_NOSYSTEM": "1",
	} {
		check(os.Setenv(name, value))
	}
	sh(root, `git config --global user.name Bench; git config --global user.email bench@example.com; git config --global init.defaultBranch main`)

	fmt.Println("| Case | lump | Baseline | Ratio | Peak memory |\n|---|---|---|---|---|")
	for _, b := range benchmarks() {
		if wanted.MatchString(b.name) {
			b.run(*rounds)
		}
	}
}

// run prints the benchmark's row, and logs each limit that it exceeds.
func (b benchmark) run(rounds int) {
	var ours, theirs []measure
	var ratios []float64
	var peak int64
	for range rounds {
		lump := b.lump()
		ours = append(ours, lump)
		peak = max(peak, lump.peak)
		if b.baseline != nil {
			baseline := b.baseline()
			theirs = append(theirs, baseline)
			ratios = append(ratios, lump.time.Seconds()/baseline.time.Seconds())
		}
	}
	var baseline, ratio string
	if b.baseline != nil {
		slices.Sort(ratios)
		middle := ratios[rounds/2]
		baseline = seconds(median(theirs))
		ratio = fmt.Sprintf("%.2f×", middle)
		if rounds > 1 {
			ratio += fmt.Sprintf(" (%.2f–%.2f)", ratios[0], ratios[rounds-1])
		}
		if b.maxRatio > 0 && middle > b.maxRatio {
			log.Printf("%s: the ratio is above its limit of %.3g", b.name, b.maxRatio)
		}
	}
	if b.maxMegabytes > 0 && peak > b.maxMegabytes*1e6 {
		log.Printf("%s: the memory is above its limit of %d MB", b.name, b.maxMegabytes)
	}
	fmt.Printf("| %s | %s | %s | %s | %d MB |\n", b.name, seconds(median(ours)), baseline, ratio, peak/1e6)
}

func median(all []measure) time.Duration {
	slices.SortFunc(all, func(a, b measure) int { return cmp.Compare(a.time, b.time) })
	return all[len(all)/2].time
}

func seconds(d time.Duration) string {
	if d < 20*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// sh runs a script that must succeed, and measures it. The args are its $0, $1 and so on.
func sh(dir, script string, args ...string) measure {
	cmd := exec.Command("bash", append([]string{"-e", "-o", "pipefail", "-c", script}, args...)...)
	stderr, err := os.Create(filepath.Join(root, "stderr"))
	check(err)
	defer stderr.Close()
	cmd.Dir = dir
	cmd.Stderr = stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		said, _ := os.ReadFile(stderr.Name())
		check(fmt.Errorf("%s: %w\n%s", script, err, said[max(0, len(said)-2000):]))
	}
	m := measure{time: time.Since(start)}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		m.peak = usage.Maxrss * maxrssUnit()
	}
	return m
}

func check(err error) {
	if err != nil {
		_ = os.RemoveAll(root)
		log.Fatal(err)
	}
}

// maxrssUnit is the unit of getrusage's ru_maxrss, in bytes.
func maxrssUnit() int64 {
	if runtime.GOOS == "darwin" {
		return 1
	}
	return 1024
}
