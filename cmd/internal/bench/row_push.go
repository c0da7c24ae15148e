package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const projectTools = 15

// nodeProject is a TypeScript server with a lockfile. It is also installed in dir, for its own build.
type nodeProject struct {
	dir  string
	tree files
}

func (b *bench) nodeProject(ctx context.Context) (nodeProject, error) {
	tools := newGenerator().tools(projectTools)
	n := nodeProject{filepath.Join(b.dir, "project"), typeScript.repository(tools, 20)}
	n.tree["src/index.ts"] = render("ts-index.tmpl", inFiles(tools))
	if err := errors.Join(n.tree.writeTo(n.dir), files{"list.mjs": render("list.mjs", nil)}.writeTo(n.dir)); err != nil {
		return n, err
	}
	if err := npmInstall(ctx, n.dir); err != nil {
		return n, err
	}
	lockfile, err := os.ReadFile(filepath.Join(n.dir, "package-lock.json"))
	n.tree["package-lock.json"] = string(lockfile)
	return n, err
}

// edit changes the code, and not what the server lists.
func (n nodeProject) edit(serial int) files {
	return files{"src/index.ts": fmt.Sprintf("%sexport const revision = %d;\n", n.tree["src/index.ts"], serial)}
}

func (b *bench) push(ctx context.Context) ([]figure, error) {
	n, err := b.nodeProject(ctx)
	if err != nil {
		return nil, err
	}
	figures, err := b.secondPush(ctx, n, "bubblewrap", time.Second)
	if err != nil {
		return nil, err
	}
	if b.DockerHost == "" {
		return append(figures, figure{what: "A second push on Docker", value: "left out: it needs --docker-host"}), nil
	}
	docker, err := b.secondPush(ctx, n, "Docker", 3*time.Second, "REFEREE_SANDBOX=docker", "DOCKER_HOST="+b.DockerHost, "REFEREE_IMAGES="+b.Images)
	return append(figures, docker...), err
}

func (b *bench) secondPush(ctx context.Context, n nodeProject, sandbox string, allowance time.Duration, env ...string) ([]figure, error) {
	s, err := b.serve(ctx, env...)
	if err != nil {
		return nil, err
	}
	defer s.close()
	p, pull, err := s.open(ctx, n.tree, n.edit(0))
	if err != nil {
		return nil, err
	}
	alone := timedCommand{n.dir, []string{"sh", "-c", "rm -rf dist && npm run build && node list.mjs node dist/index.js"}, listsTools(projectTools)}
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	before, err := s.metrics()
	if err != nil {
		return nil, err
	}
	var own, checked []time.Duration
	for i := range b.scaled(9) {
		spent, err := p.costOfPush(ctx, pull, n.edit(i+1))
		if err != nil {
			return nil, err
		} else if spent.sandboxCommands == 0 {
			return nil, s.withLog(errors.New("a changed tree was not built"))
		}
		floor, err := alone.time(ctx)
		if err != nil {
			return nil, err
		}
		own, checked = append(own, floor.Took), append(checked, spent.took)
	}
	after, err := s.metrics()
	if err != nil {
		return nil, err
	}
	perPush := func(stage string) string {
		series := fmt.Sprintf("referee_stage_seconds_sum{stage=%q}", stage)
		return brief(time.Duration((after[series] - before[series]) * float64(time.Second) / float64(len(checked))))
	}
	floor, took := median(own), median(checked)
	limit := floor*115/100 + allowance
	return []figure{
		measured("A second push on "+sandbox, "%s: %.2f times its own build and start of %s", brief(took), ratio(took, floor), brief(floor)).
			against(fmt.Sprintf("at most 1.15 times plus %g s: %s", allowance.Seconds(), brief(limit)), took <= limit),
		measured("Of that, on average", "fetch %s, build %s, start %s", perPush("fetch"), perPush("build"), perPush("start")),
	}, nil
}

func (b *bench) reuse(ctx context.Context) (figures []figure, err error) {
	n, err := b.nodeProject(ctx)
	if err != nil {
		return nil, err
	}
	s, err := b.serve(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	p, pull, err := s.open(ctx, n.tree, n.edit(0))
	if err != nil {
		return nil, err
	} else if s.sandboxCommands() == 0 {
		return nil, s.withLog(errors.New("the log does not show the sandbox's commands"))
	}
	for _, event := range []struct {
		what  string
		cause func() (cost, error)
	}{
		{"Reopened", func() (cost, error) {
			if err := pull.Close(ctx); err != nil {
				return cost{}, err
			}
			return p.costOf(ctx, pull, func() error { return pull.Reopen(ctx) })
		}},
		{"Pushed with an identical tree", func() (cost, error) { return p.costOfPush(ctx, pull, nil) }},
	} {
		var took []time.Duration
		commands := 0
		for range b.scaled(9) {
			spent, err := event.cause()
			if err != nil {
				return figures, err
			}
			took, commands = append(took, spent.took), commands+spent.sandboxCommands
		}
		// The slowest is judged, since a median hides a job that waits for a poll now and then.
		slowest := slices.Max(took)
		figures = append(figures, measured(event.what, "%s, the slowest %s; %d commands in a sandbox", brief(median(took)), brief(slowest), commands).
			against("under 1 s, and no sandbox", slowest < time.Second && commands == 0))
	}
	return figures, nil
}
