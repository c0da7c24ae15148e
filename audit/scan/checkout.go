package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Checkout builds and starts each server of the head and of the base in the sandbox, and
// compares them. How to do that comes from each tree's own config; the policy never does.
func (s Scanner) Checkout(ctx context.Context, runner *sandbox.Runner, trees Trees) (*Result, error) {
	s.steps, s.removal = new([]Step), &removal{}
	result, err := s.checkout(ctx, runner, trees)
	if err != nil {
		return nil, errors.Join(err, s.removal.wait())
	}
	result.Steps, result.scanner.steps = *s.steps, nil
	if s.Later != nil && slices.ContainsFunc(result.Steps, func(step Step) bool { return step.Stage == audit.StageInstall }) {
		s.Later(s.removal.wait)
		return result, nil
	}
	result.scanner.removal = nil
	if err := s.removal.wait(); err != nil {
		return nil, err
	}
	return result, nil
}

func (s Scanner) checkout(ctx context.Context, runner *sandbox.Runner, trees Trees) (*Result, error) {
	headConfig, problem := trees.config(trees.Head)
	if problem != nil {
		return &Result{Report: problem.Report()}, nil
	}
	heads, err := recipe.Find(trees.Head, headConfig.Servers)
	if err != nil {
		return nil, err
	}
	edit := trees.policyEdit(headConfig)
	bases, notices, err := trees.chooseBase(headConfig)
	if err != nil {
		return nil, err
	}

	if len(heads) > 0 {
		prepareToLint()
	}
	var pairs []pair
	var established []string
	counterparts, removed := matchServers(heads, bases)
	for i, head := range heads {
		s.stepsOf = head.Name
		subject, err := s.buildPair(ctx, runner, trees, head, counterparts[i])
		if err != nil {
			return nil, err
		}
		if subject.base != nil && subject.base.Failure == nil {
			established = append(established, subject.base.Recipe.Path)
		}
		pairs, notices = append(pairs, subject), append(notices, subject.notices(counterparts[i])...)
	}
	for _, base := range removed {
		pairs = append(pairs, pair{server: base, base: &audit.Snapshot{Name: base.Name}})
	}
	result, err := s.judge(ctx, pairs, cmp.Or(s.Source, trees.Head))
	if err != nil {
		return nil, err
	}
	result.built = result.root == trees.Head
	result.Established, result.Report.Notices = established, slices.Concat(edit.notices(result), notices, result.Report.Notices)
	if slices.ContainsFunc(pairs, pair.needsConfig) {
		result.Report.Config = result.Config()
	}
	return result, nil
}

// buildPair builds the head, and the base too unless nothing would come of it.
func (s Scanner) buildPair(ctx context.Context, runner *sandbox.Runner, trees Trees, head recipe.Server, base *recipe.Server) (subject pair, err error) {
	subject.server = head
	if subject.head, subject.calls, err = s.buildHead(ctx, runner, trees.Head, head, base); err != nil {
		return subject, err
	}
	subject.notSetUp = subject.head.Failure != nil && trees.Base != "" && !trees.expects(head) && (base == nil || !trees.expects(*base))
	if base != nil && (subject.head.Failure == nil || subject.notSetUp) {
		if subject.base, err = s.build(ctx, runner, trees.Base, *base, baseSide); err != nil {
			return subject, err
		}
		subject.notSetUp = subject.notSetUp && subject.base.Failure != nil
	}
	if subject.notSetUp && trees.Tip != "" {
		subject.notSetUp, err = s.notSetUpAtTip(ctx, runner, trees, head)
	}
	return subject, err
}

// notSetUpAtTip keeps a branch from before the server was set up from breaking it unnoticed.
func (s Scanner) notSetUpAtTip(ctx context.Context, runner *sandbox.Runner, trees Trees, head recipe.Server) (bool, error) {
	settings, _ := trees.config(trees.Tip)
	servers, err := recipe.Find(trees.Tip, settings.Servers)
	if err != nil {
		return false, err
	}
	counterparts, _ := matchServers([]recipe.Server{head}, servers)
	if tip := counterparts[0]; tip == nil || trees.expects(*tip) {
		return tip == nil, nil
	}
	snapshot, err := s.build(ctx, runner, trees.Tip, *counterparts[0], baseSide)
	return err == nil && snapshot.Failure != nil, err
}

// needsConfig is true of a detected server that failed, unless its recipe is known to have worked.
func (p pair) needsConfig() bool {
	return p.head != nil && p.head.Failure != nil && !p.server.Configured &&
		(p.notSetUp || p.head.Failure.Stage == audit.StageDetect || p.base == nil || p.base.Failure != nil)
}

func (p pair) notices(base *recipe.Server) []string {
	if base == nil {
		return nil
	}
	var notices []string
	if base.Name != p.server.Name {
		notices = append(notices, fmt.Sprintf("This change renames server %s to %s. The policy knows it by the first name until it is merged.", text.Quote(base.Name), text.Quote(p.server.Name)))
	}
	bothAudited := p.head.Failure == nil && p.base.Failure == nil
	if !p.server.Recipe.Equal(&base.Recipe) || bothAudited && !p.head.Recipe.Equal(p.base.Recipe) {
		notices = append(notices, "This change alters how server "+text.Quote(p.server.Name)+" is installed, built or started. Check that the real server is still what runs.")
	}
	return notices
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
