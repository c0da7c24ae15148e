package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

// project is a repository on a service's GitHub.
type project struct {
	*service
	repo *fake.Repo
}

// create pushes the default branch, and waits for its audit.
func (s *service) create(ctx context.Context, name string, tree files) project {
	p := project{s, must(s.github.CreateRepo("example", name))}
	p.repo.Installation().LiftRateLimits() // A row packs days into a minute.
	baselines := s.logged(baselinePublished)
	p.push(ctx, "main", tree)
	s.awaitLog(ctx, baselinePublished, baselines+1)
	return p
}

// push without files makes a commit with the tree of its parent.
func (p project) push(ctx context.Context, branch string, changed files) {
	push := fake.Push{Branch: branch, Message: "Change", Files: map[string]fake.File{}}
	for name, content := range changed {
		push.Files[name] = fake.Text(content)
	}
	must(p.repo.Push(ctx, push))
}

func (p project) propose(ctx context.Context, branch string, changed files) *fake.Pull {
	p.push(ctx, branch, changed)
	return must(p.repo.OpenPull(ctx, "main", branch, "Change"))
}

// awaitPass waits for a commit's nth check, which must be the result of an audit.
func (p project) awaitPass(ctx context.Context, sha string, n int) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	run, err := p.repo.WaitCheck(ctx, sha, n)
	if err != nil {
		p.fatalWithLog("waiting for the check of %s: %w", sha, err)
	}
	if run.Conclusion != "success" || !strings.Contains(run.Summary, " tools") {
		p.fatalWithLog("want a check that passes, got %s:\n%s", run.Conclusion, run.Summary)
	}
}

// cost is what an event led to. The time ends with the completed check, and the counts when the App is idle again.
type cost struct {
	took                      time.Duration
	sandboxCommands, apiCalls int
}

// costOf has act cause a new check for the pull request's head.
func (p project) costOf(ctx context.Context, pull *fake.Pull, act func()) cost {
	p.settle(ctx)
	p.takeWebhooks()
	commands, requests := p.sandboxCommands(), len(p.github.Requests())
	head, checks := pull.HeadSHA(), len(p.repo.CheckRuns(pull.HeadSHA()))
	act()
	if pull.HeadSHA() != head {
		checks = 0
	}
	p.awaitPass(ctx, pull.HeadSHA(), checks+1)
	spent := cost{took: time.Since(p.takeWebhooks()[0].at)}
	p.settle(ctx)
	spent.sandboxCommands = p.sandboxCommands() - commands
	for _, request := range p.github.Requests()[requests:] {
		if strings.HasPrefix(request.Path, "/api/") {
			spent.apiCalls++
		}
	}
	return spent
}

func (p project) costOfPush(ctx context.Context, pull *fake.Pull, changed files) cost {
	return p.costOf(ctx, pull, func() { p.push(ctx, topic, changed) })
}

// topic is the branch of a project's only pull request.
const topic = "topic"

// open makes the project, and a pull request whose first check has passed.
func (s *service) open(ctx context.Context, base, changed files) (project, *fake.Pull) {
	p := s.create(ctx, "server", base)
	pull := p.propose(ctx, topic, changed)
	p.awaitPass(ctx, pull.HeadSHA(), 1)
	return p, pull
}

// sample is the demo's repository. Its server is a shell script, so nearly all of a run is the App's own work.
func (b *bench) sample() files {
	tree, source := files{}, os.DirFS(filepath.Join(b.module, "cmd", "mcp-referee", "sample", "base"))
	check(fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, name)
		tree[name] = string(content)
		return err
	}))
	return tree
}
