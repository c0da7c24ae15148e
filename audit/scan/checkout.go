package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Checkout builds and starts each server of the head and of the base in the sandbox, and
// compares them. The policy never comes from a tree.
func (s Scanner) Checkout(ctx context.Context, runner *sandbox.Runner, trees Trees) (*Result, error) {
	s.rememberForCheckout(runner)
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
	edit := trees.policyEdit(headConfig)
	servers, notices, err := trees.chooseServers(headConfig)
	if err != nil {
		return nil, err
	}
	builds := &builds{Scanner: s, runner: runner, trees: trees}
	pairs, unfit, err := builds.all(ctx, servers, headConfig)
	if err != nil {
		return nil, err
	}
	omitted, err := trees.omissions(serversOf(pairs))
	if err != nil {
		return nil, err
	}
	result, err := s.judge(ctx, pairs, cmp.Or(s.Source, trees.Head))
	if err != nil {
		return nil, err
	}
	for _, p := range pairs {
		if p.head != nil && p.base != nil && p.base.Failure == nil {
			result.Established = append(result.Established, p.base.Recipe.Path)
		}
		notices = append(notices, p.notices()...)
	}
	result.built = result.root == trees.Head
	result.Report.Notices = slices.Concat(unfit, omitted, edit.notices(result), notices, result.Report.Notices)
	if slices.ContainsFunc(pairs, pair.needsConfig) {
		result.Report.Config = result.Config()
	}
	return result, nil
}

// builds takes the servers of an audit's trees to their snapshots.
type builds struct {
	Scanner
	runner *sandbox.Runner
	trees  Trees
	tip    tip
}

// all gives the pairs to judge, and a notice for each of the tip's servers that the branch is too old for.
func (b *builds) all(ctx context.Context, servers lineUp, own config.Config) (pairs []pair, notices []string, err error) {
	if pairs, err = b.pairs(ctx, servers); err != nil {
		return nil, nil, err
	}
	if servers.fromTip {
		if pairs, notices, err = b.fitToOldBranch(ctx, pairs, own); err != nil {
			return nil, nil, err
		}
	}
	return pairs, notices, b.excuseMended(ctx, pairs)
}

func (b *builds) pairs(ctx context.Context, servers lineUp) (pairs []pair, err error) {
	if len(servers.heads) > 0 {
		prepareToLint()
	}
	counterparts, removed := matchServers(servers.heads, servers.bases)
	for i, head := range servers.heads {
		b.stepsOf = head.Name
		subject, err := b.pair(ctx, head, counterparts[i], servers.fromTip)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, subject)
	}
	for _, base := range removed {
		pairs = append(pairs, pair{server: base, base: &audit.Snapshot{Name: base.Name}})
	}
	return pairs, nil
}

// pair builds the head, and the base too unless nothing would come of it.
func (b *builds) pair(ctx context.Context, head recipe.Server, base *recipe.Server, fromTip bool) (subject pair, err error) {
	trees := &b.trees
	subject.server, subject.baseServer = head, base
	mayFail := trees.Base != "" && !trees.expects(head) && (base == nil || !trees.expects(*base))
	built, err := b.buildSides(ctx, b.runner, trees, head, base, mayFail || fromTip)
	if err != nil {
		return subject, err
	}
	subject.head, subject.base, subject.calls = built.head, built.base, built.calls
	subject.notSetUp = mayFail && subject.head.Failure != nil && (base == nil || subject.base.Failure != nil)
	if subject.notSetUp {
		subject.notSetUp, err = b.notSetUpAtTip(ctx, head)
	}
	return subject, err
}

// needsConfig is true of a detected server that failed, unless its recipe is known to have worked.
func (p pair) needsConfig() bool {
	return p.head != nil && p.head.Failure != nil && !p.server.Configured &&
		(p.notSetUp || p.head.Failure.Stage == audit.StageDetect || p.base == nil || p.base.Failure != nil)
}

func (p pair) notices() []string {
	base := p.baseServer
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
	return matchServersBy(heads, bases, serverName, serverFolder)
}

func serverName(s recipe.Server) string   { return s.Name }
func serverFolder(s recipe.Server) string { return s.Recipe.Path }

func matchServersBy(heads, bases []recipe.Server, keys ...func(recipe.Server) string) (counterparts []*recipe.Server, removed []recipe.Server) {
	counterparts, removed = make([]*recipe.Server, len(heads)), slices.Clone(bases)
	for _, key := range keys {
		for i, head := range heads {
			if j := slices.IndexFunc(removed, func(base recipe.Server) bool { return key(base) == key(head) }); j >= 0 && counterparts[i] == nil {
				counterparts[i] = new(removed[j])
				removed = slices.Delete(removed, j, j+1)
			}
		}
	}
	return counterparts, removed
}
