package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Trees are the folders of an audit. They are only read: each server runs on a copy.
type Trees struct {
	Head string
	// Base is empty when there is nothing to compare with.
	Base string
	// Config, if set, stands in for the config file of both. Only its servers are used.
	Config *config.Config
}

// Checkout builds and starts each server of the head and of the base in the sandbox, and
// compares them. How to do that comes from each tree's own config; the policy never does.
func (s Scanner) Checkout(ctx context.Context, runner *sandbox.Runner, trees Trees) (*Result, error) {
	headConfig, problem := trees.config(trees.Head)
	if problem != nil {
		return &Result{Report: problem.Report()}, nil
	}
	heads, err := recipe.Find(trees.Head, headConfig.Servers)
	if err != nil {
		return nil, err
	}
	var bases []recipe.Server
	var notices []string
	if trees.Base != "" {
		// With a broken config, the base's servers are detected instead.
		baseConfig, _ := trees.config(trees.Base)
		if bases, err = recipe.Find(trees.Base, baseConfig.Servers); err != nil {
			return nil, err
		}
		if !reflect.DeepEqual(headConfig.Policy, baseConfig.Policy) {
			notices = append(notices, "This change edits the policy in `"+config.Path+"`. It is judged by the policy of the base branch; the edit counts once it is merged.")
		}
	}

	var pairs []pair
	counterparts, removed := matchServers(heads, bases)
	for i, head := range heads {
		subject := pair{server: head}
		if subject.head, err = s.build(ctx, runner, trees.Head, head, "head"); err != nil {
			return nil, err
		}
		if base := counterparts[i]; base != nil {
			if !head.Recipe.Equal(&base.Recipe) {
				notices = append(notices, "This change alters how server "+text.Quote(head.Name)+" is installed, built or started. Check that the real server is still what runs.")
			}
			if subject.head.Failure == nil {
				if subject.base, err = s.build(ctx, runner, trees.Base, *base, "base"); err != nil {
					return nil, err
				}
			}
		}
		pairs = append(pairs, subject)
	}
	for _, base := range removed {
		pairs = append(pairs, pair{server: base, base: &audit.Snapshot{Name: base.Name}})
	}
	result, err := s.judge(ctx, pairs, cmp.Or(s.Source, trees.Head))
	if err == nil {
		result.Report.Notices = append(notices, result.Report.Notices...)
	}
	return result, err
}

func (t Trees) config(dir string) (config.Config, *audit.Problem) {
	if t.Config != nil {
		return *t.Config, nil
	}
	var parsed config.Config
	content, err := config.ReadFile(dir)
	if err == nil {
		if parsed, err = config.Parse(content); err == nil {
			return parsed, nil
		}
	}
	fault, located := errors.AsType[*config.Error](err)
	if !located {
		fault = &config.Error{Line: 1, Message: "The file cannot be read: " + text.Quote(err.Error()) + "."}
	}
	return config.Config{}, &audit.Problem{
		Title:    "The config is not valid",
		Message:  fmt.Sprintf("`%s`, %s", config.Path, fault),
		Location: &audit.Location{File: config.Path, Line: fault.Line, Precision: audit.PrecisionExact},
	}
}

// matchServers finds each head server's counterpart by name or else by folder, so that one which
// is renamed or moved keeps its base. It also gives the base's servers that are left over.
func matchServers(heads, bases []recipe.Server) (counterparts []*recipe.Server, removed []recipe.Server) {
	counterparts, removed = make([]*recipe.Server, len(heads)), slices.Clone(bases)
	for _, key := range []func(recipe.Server) string{
		func(s recipe.Server) string { return s.Name },
		func(s recipe.Server) string { return s.Recipe.Path },
	} {
		for i, head := range heads {
			if j := slices.IndexFunc(removed, func(base recipe.Server) bool { return key(base) == key(head) }); j >= 0 && counterparts[i] == nil {
				counterparts[i] = new(removed[j])
				removed = slices.Delete(removed, j, j+1)
			}
		}
	}
	return counterparts, removed
}
