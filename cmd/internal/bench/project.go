package main

import (
	"context"
	"fmt"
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
func (s *service) create(ctx context.Context, name string, tree files) (project, error) {
	repo, err := s.github.CreateRepo("example", name)
	if err != nil {
		return project{}, err
	}
	repo.Installation().LiftRateLimits() // A row packs days into a minute.
	p := project{s, repo}
	baselines := s.logged(baselinePublished)
	if _, err := p.push(ctx, "main", tree); err != nil {
		return p, err
	}
	return p, s.awaitLog(ctx, baselinePublished, baselines+1)
}

// push without files makes a commit with the tree of its parent.
func (p project) push(ctx context.Context, branch string, changed files) (sha string, err error) {
	push := fake.Push{Branch: branch, Message: "Change", Files: map[string]fake.File{}}
	for name, content := range changed {
		push.Files[name] = fake.Text(content)
	}
	return p.repo.Push(ctx, push)
}

func (p project) propose(ctx context.Context, branch string, changed files) (*fake.Pull, error) {
	if _, err := p.push(ctx, branch, changed); err != nil {
		return nil, err
	}
	return p.repo.OpenPull(ctx, "main", branch, "Change")
}

// awaitPass waits for a commit's nth check, which must be the result of an audit.
func (p project) awaitPass(ctx context.Context, sha string, n int) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	check, err := p.repo.WaitCheck(ctx, sha, n)
	if err != nil {
		return p.withLog(fmt.Errorf("waiting for the check of %s: %w", sha, err))
	}
	if check.Conclusion != "success" || !strings.Contains(check.Summary, " tools") {
		return p.withLog(fmt.Errorf("want a check that passes, got %s:\n%s", check.Conclusion, check.Summary))
	}
	return nil
}

// cost is what an event led to. The time ends with the completed check, and the counts when the App is idle again.
type cost struct {
	took                      time.Duration
	sandboxCommands, apiCalls int
}

// costOf has act cause a new check for the pull request's head.
func (p project) costOf(ctx context.Context, pull *fake.Pull, act func() error) (cost, error) {
	if err := p.settle(ctx); err != nil {
		return cost{}, err
	}
	p.takeWebhooks()
	commands, requests := p.sandboxCommands(), len(p.github.Requests())
	head, checks := pull.HeadSHA(), len(p.repo.CheckRuns(pull.HeadSHA()))
	if err := act(); err != nil {
		return cost{}, err
	}
	if pull.HeadSHA() != head {
		checks = 0
	}
	if err := p.awaitPass(ctx, pull.HeadSHA(), checks+1); err != nil {
		return cost{}, err
	}
	spent := cost{took: time.Since(p.takeWebhooks()[0].at)}
	err := p.settle(ctx)
	spent.sandboxCommands = p.sandboxCommands() - commands
	for _, request := range p.github.Requests()[requests:] {
		if strings.HasPrefix(request.Path, "/api/") {
			spent.apiCalls++
		}
	}
	return spent, err
}

func (p project) costOfPush(ctx context.Context, pull *fake.Pull, changed files) (cost, error) {
	return p.costOf(ctx, pull, func() error {
		_, err := p.push(ctx, topic, changed)
		return err
	})
}

// topic is the branch of a project's only pull request.
const topic = "topic"

// open makes the project, and a pull request whose first check has passed.
func (s *service) open(ctx context.Context, base, changed files) (project, *fake.Pull, error) {
	p, err := s.create(ctx, "server", base)
	if err != nil {
		return p, nil, err
	}
	pull, err := p.propose(ctx, topic, changed)
	if err != nil {
		return p, nil, err
	}
	return p, pull, p.awaitPass(ctx, pull.HeadSHA(), 1)
}

// sample is the demo's repository. Its server is a shell script, so nearly all of a run is the App's own work.
func (b *bench) sample() (files, error) {
	tree, source := files{}, os.DirFS(filepath.Join(b.module, "cmd", "mcp-referee", "sample", "base"))
	return tree, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, name)
		tree[name] = string(content)
		return err
	})
}
