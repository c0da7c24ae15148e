package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const projectTools = 15

// nodeProject is a TypeScript server with a lockfile. It is also installed in dir, for its own build.
type nodeProject struct {
	dir  string
	tree files
	// published gives each audit an installed run.
	published bool
}

func (b *bench) nodeProject(ctx context.Context, published bool) nodeProject {
	tools := newGenerator().tools(projectTools)
	n := nodeProject{filepath.Join(b.dir, "project"), typeScript.repository(tools, 20), published}
	n.tree["src/index.ts"] = "#!/usr/bin/env node\n" + render("ts-index.tmpl", inFiles(tools))
	n.tree["package.json"] = strings.Replace(n.tree["package.json"], "{", fmt.Sprintf(`{"private": %t, "files": ["dist"], `, !published), 1)
	n.tree.writeTo(n.dir)
	files{"list.mjs": render("list.mjs", nil)}.writeTo(n.dir)
	npmInstall(ctx, n.dir)
	n.tree["package-lock.json"] = string(must(os.ReadFile(filepath.Join(n.dir, "package-lock.json"))))
	return n
}

// edit changes the code, and not what the server lists.
func (n nodeProject) edit(serial int) files {
	return files{"src/index.ts": fmt.Sprintf("%sexport const revision = %d;\n", n.tree["src/index.ts"], serial)}
}

// floor is the project's own build and start and, if it is published, a pack and another start.
func (n nodeProject) floor() timedCommand {
	const start = "node list.mjs node dist/index.js"
	script := "rm -rf dist && npm run build && " + start
	if n.published {
		script += " >/dev/null && npm pack --loglevel=error && " + start
	}
	return timedCommand{n.dir, []string{"sh", "-c", script}, listsTools(projectTools)}
}

func (b *bench) push(ctx context.Context) { b.secondPushes(ctx, b.nodeProject(ctx, false)) }

func (b *bench) installed(ctx context.Context) { b.secondPushes(ctx, b.nodeProject(ctx, true)) }

func (b *bench) secondPushes(ctx context.Context, n nodeProject) {
	b.secondPush(ctx, n, "bubblewrap", time.Second)
	if b.DockerHost == "" {
		b.report(figure{what: "A second push on Docker", value: "left out: it needs --docker-host"})
		return
	}
	b.secondPush(ctx, n, "Docker", 3*time.Second, "REFEREE_SANDBOX=docker", "DOCKER_HOST="+b.DockerHost, "REFEREE_IMAGES="+b.Images)
}

func (b *bench) secondPush(ctx context.Context, n nodeProject, sandbox string, allowance time.Duration, env ...string) {
	s := b.serve(ctx, env...)
	defer s.close()
	p, pull := s.open(ctx, n.tree, n.edit(0))
	alone := n.floor()
	s.settle(ctx)
	before := s.metrics()
	var own, checked []time.Duration
	for i := range b.scaled(9) {
		spent := p.costOfPush(ctx, pull, n.edit(i+1))
		if spent.sandboxCommands == 0 {
			s.fatalWithLog("a changed tree was not built")
		}
		if summary := p.repo.CheckRuns(pull.HeadSHA())[0].Summary; strings.Contains(summary, "packed, installed afresh") != n.published {
			s.fatalWithLog("want an installed run only for a published project, got:\n%s", summary)
		}
		floor := alone.time(ctx)
		own, checked = append(own, floor.Took), append(checked, spent.took)
	}
	after := s.metrics()
	grew := func(series string) int { return int(after[series] - before[series]) }
	work, packs, keptInstalls := "build and start", 0, len(checked)
	if n.published {
		work, packs, keptInstalls = "build, pack and two starts", len(checked), 2*len(checked)
	}
	const lookups = `referee_cache_lookups_total{cache="dependencies",result=%q}`
	if packed := grew(`referee_stage_seconds_count{stage="pack"}`); packed != packs {
		s.fatalWithLog("%d pushes were packed, and not %d", packed, packs)
	}
	if hits, misses := grew(fmt.Sprintf(lookups, "hit")), grew(fmt.Sprintf(lookups, "miss")); hits != keptInstalls || misses > 0 {
		s.fatalWithLog("want %d installs from the cache and no other, got %d and %d", keptInstalls, hits, misses)
	}
	perPush := func(stage string) string {
		series := fmt.Sprintf("referee_stage_seconds_sum{stage=%q}", stage)
		return brief(time.Duration((after[series] - before[series]) * float64(time.Second) / float64(len(checked))))
	}
	floor, took := median(own), median(checked)
	limit := floor*115/100 + allowance
	b.report(
		measured("A second push on "+sandbox, "%s: %.2f times its own %s of %s", brief(took), ratio(took, floor), work, brief(floor)).
			against(fmt.Sprintf("at most 1.15 times plus %g s: %s", allowance.Seconds(), brief(limit)), took <= limit),
		measured("Of that, on average", "fetch %s, build %s, pack %s, unpack %s, start %s",
			perPush("fetch"), perPush("build"), perPush("pack"), perPush("unpack"), perPush("start")),
	)
}

func (b *bench) reuse(ctx context.Context) {
	n := b.nodeProject(ctx, false)
	s := b.serve(ctx)
	defer s.close()
	p, pull := s.open(ctx, n.tree, n.edit(0))
	if s.sandboxCommands() == 0 {
		s.fatalWithLog("the log does not show the sandbox's commands")
	}
	for _, event := range []struct {
		what  string
		cause func() cost
	}{
		{"Reopened", func() cost {
			check(pull.Close(ctx))
			return p.costOf(ctx, pull, func() { check(pull.Reopen(ctx)) })
		}},
		{"Pushed with an identical tree", func() cost { return p.costOfPush(ctx, pull, nil) }},
	} {
		var took []time.Duration
		commands := 0
		for range b.scaled(9) {
			spent := event.cause()
			took, commands = append(took, spent.took), commands+spent.sandboxCommands
		}
		// The slowest is judged, since a median hides a job that waits for a poll now and then.
		slowest := slices.Max(took)
		b.report(measured(event.what, "%s, the slowest %s; %d commands in a sandbox", brief(median(took)), brief(slowest), commands).
			against("under 1 s, and no sandbox", slowest < time.Second && commands == 0))
	}
}
