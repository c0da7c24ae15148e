// Package policy reads the two files that judge the changes to a branch, its own config and the
// organisation's defaults. The last valid version of each stands in for one that is broken.
package policy

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// DefaultsRepo is where an organisation keeps its defaults.
const DefaultsRepo = ".github"

var errDefaultsHidden = errors.New("the App cannot see that repository any more; give it access again")

// file is one of the two files that a policy comes from.
type file struct {
	branch store.Branch
	// whose names the file's owner, as in "the base branch's".
	whose string
	// content is nil if there is no file. With a fault, it and config are of the last valid one.
	content []byte
	config  config.Config
	fault   error
}

// Policy is what judges the changes to one branch.
type Policy struct {
	own, defaults file
}

// Reader reads policies, and keeps the valid files.
type Reader struct {
	Store  *store.Store
	GitHub *gh.App
}

// Read gives an error only if it could not find out. read gives the branch's own file.
func (r Reader) Read(ctx context.Context, branch store.Branch, read func() ([]byte, error)) (p Policy, err error) {
	p.own = file{branch: branch, whose: "base branch's"}
	p.defaults = file{branch: store.Branch{Repo: gh.Repo{InstallationID: branch.Repo.InstallationID}}, whose: "organisation's"}
	if err := r.load(ctx, &p.own, read); err != nil {
		return p, err
	}
	return p, r.load(ctx, &p.defaults, func() ([]byte, error) { return r.readDefaults(ctx, branch.Repo.Owner, p.defaults.branch) })
}

func (r Reader) readDefaults(ctx context.Context, owner string, kept store.Branch) ([]byte, error) {
	defaults := gh.Reader{API: r.GitHub.Client(kept.Repo), Repo: gh.Repo{Owner: owner, Name: DefaultsRepo}}
	if content, err := defaults.File(ctx, "", config.Path); content != nil || err != nil {
		return content, err
	}
	// GitHub answers alike for a file that was deleted and for a repository that is out of reach.
	if last, err := r.Store.ValidConfig(ctx, kept); last == nil {
		return nil, err
	}
	if visible, err := defaults.Visible(ctx); visible || err != nil {
		return nil, err
	}
	return nil, errDefaultsHidden
}

func (r Reader) load(ctx context.Context, f *file, read func() ([]byte, error)) (err error) {
	switch f.content, err = read(); {
	case errors.Is(err, checkout.ErrRefused) || errors.Is(err, gh.ErrUnreadable):
		f.fault = gh.ErrUnreadable
	case errors.Is(err, errDefaultsHidden):
		f.fault = err
	case err != nil:
		return err
	default:
		f.config, f.fault = config.Parse(f.content)
	}
	if f.fault == nil {
		return nil
	}
	if f.content, err = r.Store.ValidConfig(ctx, f.branch); err != nil {
		return err
	}
	var outdated error
	if f.config, outdated = config.Parse(f.content); outdated != nil {
		f.content = nil // It was valid for an earlier release.
	}
	return nil
}

// SaveValid keeps the valid files, to fall back on.
func (r Reader) SaveValid(ctx context.Context, p Policy) (err error) {
	for _, f := range p.files() {
		if f.fault == nil {
			err = errors.Join(err, r.Store.SetValidConfig(ctx, f.branch, f.content))
		}
	}
	return err
}

func (p Policy) files() []file { return []file{p.own, p.defaults} }

// Defaults gives the organisation's policy alone.
func (p Policy) Defaults() audit.Policy { return p.defaults.config.Policy }

// Config gives the branch's own config, or nil if it has none.
func (p Policy) Config() *config.Config {
	if p.own.content == nil {
		return nil
	}
	return &p.own.config
}

// Merged gives the branch's policy over the organisation's.
func (p Policy) Merged() audit.Policy {
	merged, _ := config.Merge(p.own.config.Policy, p.defaults.config.Policy)
	return merged
}

func (f file) faultMessage() string {
	return fmt.Sprintf("The %s `%s` cannot be used: %s.", f.whose, config.Path, strings.TrimSuffix(f.fault.Error(), "."))
}

// Problem is set if a file is broken and has no valid earlier version.
func (p Policy) Problem() *audit.Problem {
	for _, f := range p.files() {
		if f.fault != nil && f.content == nil {
			return &audit.Problem{
				Title:   "The " + f.whose + " config is not valid",
				Message: f.faultMessage() + " No earlier valid one is known, and without a policy nothing can pass. Mend it there.",
			}
		}
	}
	return nil
}

// Notices tell of each broken file for which an earlier one stands in.
func (p Policy) Notices() (notices []string) {
	for _, f := range p.files() {
		if f.fault != nil {
			notices = append(notices, f.faultMessage()+" The last valid one stands in for it.")
		}
	}
	return notices
}

// Digest differs for policies that may judge a change differently.
func (p Policy) Digest() string {
	encoded, _ := json.Marshal([]any{p.Merged(), p.Problem(), p.own.config.Servers, p.own.content != nil}) // All are plain data.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// WritersAccept reports whether more than admins may accept a blocked check.
func (p Policy) WritersAccept() bool {
	return p.Problem() == nil && p.Merged().Gate.Accept != audit.AcceptorsAdmin
}

// Origin tells the reader of a check where to change the policy.
func (p Policy) Origin() string {
	const maxNamed = 12
	var sources []string
	if p.own.content != nil {
		sources = append(sources, text.Quote(config.Path)+" on "+text.Quote(p.own.branch.Name))
	}
	if _, keys := config.Merge(p.own.config.Policy, p.defaults.config.Policy); len(keys) > 0 {
		named := strings.Join(text.QuoteFew(keys[:min(len(keys), maxNamed)], maxNamed), ", ")
		if len(keys) > maxNamed {
			named += fmt.Sprintf(" and %d more", len(keys)-maxNamed)
		}
		sources = append(sources, text.Quote(p.own.branch.Repo.Owner+"/"+DefaultsRepo)+" for "+named)
	}
	if len(sources) == 0 {
		return "Policy: the built-in defaults."
	}
	return "Policy: " + strings.Join(sources, ", and ") + "."
}
