package worker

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

// defaultsRepo is where an organisation keeps its defaults.
const defaultsRepo = ".github"

var errDefaultsHidden = errors.New("the App cannot see that repository any more; give it access again")

// policyFile is one of the two files that a policy comes from.
type policyFile struct {
	branch store.Branch
	// whose names the file's owner, as in "the base branch's".
	whose string
	// content is nil if there is no file. With a fault, it and config are of the last valid one.
	content []byte
	config  config.Config
	fault   error
}

// policy is what judges the changes to one branch.
type policy struct {
	own, defaults policyFile
}

// readPolicy gives an error only if it could not find out. read gives the branch's own file.
func (w *Worker) readPolicy(ctx context.Context, branch store.Branch, read func() ([]byte, error)) (p policy, err error) {
	p.own = policyFile{branch: branch, whose: "base branch's"}
	p.defaults = policyFile{branch: store.Branch{Repo: gh.Repo{InstallationID: branch.Repo.InstallationID}}, whose: "organisation's"}
	if err := w.load(ctx, &p.own, read); err != nil {
		return p, err
	}
	return p, w.load(ctx, &p.defaults, func() ([]byte, error) { return w.readDefaults(ctx, branch.Repo.Owner, p.defaults.branch) })
}

func (w *Worker) readDefaults(ctx context.Context, owner string, kept store.Branch) ([]byte, error) {
	defaults := gh.Reader{API: w.GitHub.Client(kept.Repo), Repo: gh.Repo{Owner: owner, Name: defaultsRepo}}
	if file, err := defaults.File(ctx, "", config.Path); file != nil || err != nil {
		return file, err
	}
	// GitHub answers alike for a file that was deleted and for a repository that is out of reach.
	if last, err := w.Store.ValidConfig(ctx, kept); last == nil {
		return nil, err
	}
	if visible, err := defaults.Visible(ctx); visible || err != nil {
		return nil, err
	}
	return nil, errDefaultsHidden
}

func (w *Worker) load(ctx context.Context, file *policyFile, read func() ([]byte, error)) (err error) {
	switch file.content, err = read(); {
	case errors.Is(err, checkout.ErrRefused) || errors.Is(err, gh.ErrUnreadable):
		file.fault = gh.ErrUnreadable
	case errors.Is(err, errDefaultsHidden):
		file.fault = err
	case err != nil:
		return err
	default:
		file.config, file.fault = config.Parse(file.content)
	}
	if file.fault == nil {
		return nil
	}
	if file.content, err = w.Store.ValidConfig(ctx, file.branch); err != nil {
		return err
	}
	var outdated error
	if file.config, outdated = config.Parse(file.content); outdated != nil {
		file.content = nil // It was valid for an earlier release.
	}
	return nil
}

// saveValidConfigs keeps the valid files, to fall back on.
func (w *Worker) saveValidConfigs(ctx context.Context, p policy) (err error) {
	for _, file := range p.files() {
		if file.fault == nil {
			err = errors.Join(err, w.Store.SetValidConfig(ctx, file.branch, file.content))
		}
	}
	return err
}

func (p policy) files() []policyFile { return []policyFile{p.own, p.defaults} }

func (p policy) merged() audit.Policy {
	merged, _ := config.Merge(p.own.config.Policy, p.defaults.config.Policy)
	return merged
}

func (f policyFile) faultMessage() string {
	return fmt.Sprintf("The %s `%s` cannot be used: %s.", f.whose, config.Path, strings.TrimSuffix(f.fault.Error(), "."))
}

// problem is set if a file is broken and has no valid earlier version.
func (p policy) problem() *audit.Problem {
	for _, file := range p.files() {
		if file.fault != nil && file.content == nil {
			return &audit.Problem{
				Title:   "The " + file.whose + " config is not valid",
				Message: file.faultMessage() + " No earlier valid one is known, and without a policy nothing can pass. Mend it there.",
			}
		}
	}
	return nil
}

func (p policy) notices() (notices []string) {
	for _, file := range p.files() {
		if file.fault != nil {
			notices = append(notices, file.faultMessage()+" The last valid one stands in for it.")
		}
	}
	return notices
}

// digest differs for policies that may judge a change differently.
func (p policy) digest() string {
	encoded, _ := json.Marshal([]any{p.merged(), p.problem(), p.own.config.Servers, p.own.content != nil}) // All are plain data.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

func (p policy) writersAccept() bool {
	return p.problem() == nil && p.merged().Gate.Accept != audit.AcceptorsAdmin
}

// origin tells the reader of a check where to change the policy.
func (p policy) origin() string {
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
		sources = append(sources, text.Quote(p.own.branch.Repo.Owner+"/"+defaultsRepo)+" for "+named)
	}
	if len(sources) == 0 {
		return "Policy: the built-in defaults."
	}
	return "Policy: " + strings.Join(sources, ", and ") + "."
}
