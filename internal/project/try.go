package project

import (
	"context"
	"maps"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
)

// Variant is one of the lumps that are compared.
type Variant struct {
	Name   string
	Loaded *lumpfile.Loaded
}

// Variation is a setting and the values to try. The setting is "command", "model" or a variable.
type Variation struct {
	Setting string
	Values  []string
}

// Variants loads each of the lumps, once for each value if there is a variation.
func (p *Project) Variants(ctx context.Context, refs []string, vary Variation, overrides lumpfile.Overrides) ([]Variant, error) {
	overrides.Workspace = engine.WorkspaceWorktree
	values := vary.Values
	if len(values) == 0 {
		values = []string{""}
	}
	overrides.BudgetUSD /= float64(len(refs) * len(values))
	var variants []Variant
	for _, ref := range refs {
		for _, value := range values {
			loaded, err := p.Load(ctx, ref, vary.applyTo(overrides, value))
			if err != nil {
				return nil, err
			}
			variant := Variant{Name: vary.name(ref, value, len(refs) > 1), Loaded: loaded}
			if slices.ContainsFunc(variants, func(v Variant) bool { return v.Name == variant.Name }) {
				return nil, invalidf("%s is named twice", variant.Name)
			}
			variants = append(variants, variant)
		}
	}
	return variants, p.checkVariation(ctx, refs, vary, variants)
}

func (v Variation) applyTo(overrides lumpfile.Overrides, value string) lumpfile.Overrides {
	switch v.Setting {
	case "":
	case "command":
		overrides.Command = value
	case "model":
		overrides.Model = value
	default:
		overrides.Variables = maps.Clone(overrides.Variables)
		overrides.Variables[v.Setting] = value
	}
	return overrides
}

func (v Variation) name(ref, value string, severalLumps bool) string {
	switch {
	case v.Setting == "":
		return ref
	case severalLumps:
		return ref + " " + v.Setting + "=" + value
	}
	return v.Setting + "=" + value
}

// checkVariation finds one that would pay twice for the same thing.
func (p *Project) checkVariation(ctx context.Context, refs []string, vary Variation, variants []Variant) error {
	switch vary.Setting {
	case "":
	case "command":
		if first := variants[0].Loaded; !first.UsesDefaultCommand() {
			return invalidf(`no prompt of %s goes to its default command, so "command" varies nothing; take "command" off the steps`, first.Lump.Name)
		}
	default:
		// A lump that does not load without the variable has a placeholder for it.
		plain, err := lumpfile.Load(ctx, p.Settings, refs[0], lumpfile.Overrides{})
		goesToPreset := vary.Setting == "model" && variants[0].Loaded.UsesPreset()
		if err == nil && !goesToPreset && !plain.Mentions(vary.Setting) {
			p.warnf("%s does not seem to use the variable %q, so the variants may be the same", plain.Lump.Name, vary.Setting)
		}
	}
	return nil
}

// Sample returns the base commit of the first variant, and the names of those contexts of
// a selection that all variants list. It refuses a variant whose agent cannot run.
func (p *Project) Sample(ctx context.Context, variants []Variant, sel engine.Selection, noFetch bool) (base string, names []string, err error) {
	first, err := p.Engine(variants[0].Loaded, engine.Options{NoFetch: noFetch})
	if err != nil {
		return "", nil, err
	}
	whole := sel
	whole.Sample = 0
	plan, err := first.Status(ctx, whole)
	if err != nil {
		return "", nil, err
	}
	common := listedIn(plan)
	for _, variant := range variants {
		listed, err := p.checkVariant(ctx, variant, plan.BaseCommit)
		if err != nil {
			return "", nil, err
		}
		maps.DeleteFunc(common, func(name string, _ bool) bool { return !listed[name] })
	}
	if len(common) == 0 {
		return "", nil, invalidf("the variants have no context in common; give them the same \"contexts\"")
	}
	sample, err := first.Plan(ctx, engine.Selection{Contexts: slices.Collect(maps.Keys(common)), Sample: sel.Sample, Redo: sel.Redo})
	if err != nil {
		return "", nil, err
	}
	if len(sample.Contexts) == 0 {
		return "", nil, invalidf("no context is left to try; --redo takes those that are pushed too")
	}
	return plan.BaseCommit, slices.Sorted(maps.Keys(listedIn(sample))), nil
}

// checkVariant returns the contexts that a variant lists at a commit.
func (p *Project) checkVariant(ctx context.Context, variant Variant, base string) (map[string]bool, error) {
	e, err := p.Engine(variant.Loaded, engine.Options{BaseCommit: base})
	if err != nil {
		return nil, err
	}
	plan, err := e.Plan(ctx, engine.Selection{})
	if err != nil {
		return nil, err
	}
	return listedIn(plan), e.CheckCommands(ctx)
}

func listedIn(plan *engine.Plan) map[string]bool {
	names := map[string]bool{}
	for _, c := range plan.Contexts {
		names[c.Name] = !c.Unlisted
	}
	maps.DeleteFunc(names, func(_ string, listed bool) bool { return !listed })
	return names
}
