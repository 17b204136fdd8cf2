package git

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
)

// Filter is the commands that convert a file on its way into git and out again. Those
// are Clean and Smudge, unless there is a Process. The zero Filter converts nothing.
type Filter struct{ Clean, Smudge, Process string }

// Filters has them by the names that attributes give them.
type Filters map[string]Filter

// Filters returns those in the settings that convert what git stores.
func (g Runner) Filters(ctx context.Context) (Filters, error) {
	// A name with "=" could not be passed on with -c.
	entries, err := g.List(ctx, "config", "-z", "--get-regexp", `^filter\.[^=]+\.(clean|smudge|process)$`)
	if err != nil && !ExitedWith(err, 1) {
		return nil, err
	}
	filters := Filters{}
	for _, entry := range entries {
		key, command, _ := strings.Cut(entry, "\n")
		end := strings.LastIndexByte(key, '.')
		name := key[len("filter."):end]
		filter := filters[name]
		switch key[end+1:] {
		case "clean":
			filter.Clean = command
		case "smudge":
			filter.Smudge = command
		default:
			filter.Process = command
		}
		filters[name] = filter
	}
	maps.DeleteFunc(filters, func(_ string, filter Filter) bool { return filter.Clean == "" && filter.Process == "" })
	return filters, nil
}

// Settings returns them as key=value. Each is required, so that
// git fails with its filter, and does not go on with the file as it is.
func (filters Filters) Settings() []string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		filter, section := filters[name], "filter."+name
		switch {
		case filter == Filter{}:
			settings = append(settings, section+".clean=", section+".smudge=", section+".process=", section+".required=false")
		case filter.Process != "":
			settings = append(settings, section+".process="+filter.Process, section+".required=true")
		default:
			settings = append(settings, section+".clean="+filter.Clean, section+".smudge="+cmp.Or(filter.Smudge, "cat"), section+".required=true")
		}
	}
	return settings
}

// Optional returns the settings with which git takes a file as it is if its filter fails.
func (filters Filters) Optional() (settings []string) {
	for name := range filters {
		settings = append(settings, "filter."+name+".required=false")
	}
	return settings
}

// WithFilters returns a Runner that has these filters, and has another program start their commands.
func (g Runner) WithFilters(filters Filters, prefix []string) Runner {
	wrapped := make(Filters, len(filters))
	for name, filter := range filters {
		wrapped[name] = Filter{
			Clean:   FilterThrough(prefix, "clean", filter.Clean),
			Smudge:  FilterThrough(prefix, "smudge", filter.Smudge),
			Process: FilterThrough(prefix, "process", filter.Process),
		}
	}
	return g.WithConfig(wrapped.Settings()...)
}

// FilterThrough returns a filter's command as one that another program starts, such
// as one that enters a sandbox. role is the last part of its setting's key.
func FilterThrough(prefix []string, role, command string) string {
	if command == "" {
		return ""
	}
	shell := slices.Concat(prefix, []string{"sh", "-c"})
	if role == "process" {
		return words.CommandLine(append(shell, command))
	}
	// Git puts the file's name for %f, in quotes of its own. Within other quotes a name
	// could end those and run outside, so it goes as an argument.
	command = strings.NewReplacer("%%", "%", "'%f'", `"$1"`, `"%f"`, `"$1"`, "%f", `"$1"`).Replace(command)
	return strings.ReplaceAll(words.CommandLine(append(shell, command, "sh")), "%", "%%") + " %f"
}
