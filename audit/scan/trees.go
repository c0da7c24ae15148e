package scan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

// Trees are the folders of an audit. They are only read: each server runs on a copy. Temporary
// files go beside them.
type Trees struct {
	Head string
	// Base is the merge base, and empty when there is nothing to compare with.
	Base string
	// Tip is the base branch as it is now, if it has moved on since the merge base.
	Tip string
	// Config, if set, stands in for the config file of all three. Only its servers are used.
	Config *config.Config
	// Established holds the folders of servers that have been audited on a branch before.
	Established []string
	// Fallback, if set, stands in for a config file that is not valid and that the change did not touch.
	Fallback *config.Config
	// Defaults supplies the policy keys that a config file leaves out, to tell what an edit of it would do.
	Defaults audit.Policy
}

// chooseBase gives the base's servers, and may point t.Base at the tip.
func (t *Trees) chooseBase(head config.Config) (servers []recipe.Server, notices []string, err error) {
	if t.Base == "" {
		return nil, nil, nil
	}
	base, _ := t.config(t.Base) // With a broken config, the base's servers are detected instead.
	// An author picks the merge base, and could pick one from before the servers that they drop.
	if t.Tip != "" && !reflect.DeepEqual(head.Servers, base.Servers) {
		t.Base, t.Tip = t.Tip, ""
		base, _ = t.config(t.Base)
		notices = append(notices, "This change edits `servers`, so it is compared with the tip of the base branch and not with the merge base. If it is blamed for what it did not do, merge the base branch into it.")
	}
	servers, err = recipe.Find(t.Base, base.Servers)
	return servers, notices, err
}

// expects reports whether a server is one whose failure blocks, whatever its base does.
func (t *Trees) expects(server recipe.Server) bool {
	return server.Configured || slices.Contains(t.Established, server.Recipe.Path)
}

func (t *Trees) config(dir string) (config.Config, *audit.Problem) {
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
	if t.Fallback != nil && t.inheritsConfig(dir) {
		return *t.Fallback, nil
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

// inheritsConfig reports whether a tree's config file is the base's own, or neither can be read.
func (t *Trees) inheritsConfig(dir string) bool {
	file, err := config.ReadFile(dir)
	base, baseErr := config.ReadFile(cmp.Or(t.Base, t.Head))
	return (err == nil) == (baseErr == nil) && bytes.Equal(file, base)
}
