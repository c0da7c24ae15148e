package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/contract"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// The two sides of a comparison.
const (
	headSide = "head"
	baseSide = "base"
)

// buildJob takes one server of one tree through install, build, start and list.
type buildJob struct {
	Scanner
	runner *sandbox.Runner
	tree   string
	server recipe.Server
	side   string
	// against, if set, waits for the catalog that this one is compared with. That may be nil.
	against func() *audit.Catalog
	// calls are those to make once the server is listed, and answers is what came of them.
	calls   []audit.Call
	answers []contract.Transcript

	// runtime identifies the image or toolchain, for cache keys.
	runtime   string
	workspace *sandbox.Workspace
	// earlierFault is the Fault of the workspaces that are closed.
	earlierFault error
}

// stageError ends a job because of what the repository did. Any other error is a fault of ours.
type stageError struct{ *audit.Failure }

func (e stageError) Error() string { return e.Message }

func failedAt(stage audit.Stage, message string) error {
	return stageError{&audit.Failure{Stage: stage, Message: message}}
}

// build lists a server, and calls none of its tools.
func (s Scanner) build(ctx context.Context, runner *sandbox.Runner, tree string, server recipe.Server, side string) (*audit.Snapshot, error) {
	job := &buildJob{Scanner: s, runner: runner, tree: tree, server: server, side: side}
	return job.snapshot(ctx)
}

func (j *buildJob) snapshot(ctx context.Context) (*audit.Snapshot, error) {
	result, err := j.run(ctx)
	if fault := j.hostFault(); fault != nil && (err != nil || result.failure != nil) && !isLimit(err) && !isLimit(result.ending) {
		err = fault
	} else if failed, ok := errors.AsType[stageError](err); ok {
		result, err = attempt{recipe: j.server.Recipe, failure: failed.Failure}, nil
	}
	if err := errors.Join(sandbox.WithDiskFull(err), j.closeWorkspace(), ctx.Err()); err != nil {
		return nil, err
	}
	snapshot := j.lint(j.server.Name, result.catalog, result.failure)
	snapshot.Recipe = &result.recipe
	return snapshot, nil
}

// hostFault gives the full disk or the registry's outage that the job has met, if any. An install
// can succeed without a part of its packages, so any later failure is put down to it too.
func (j *buildJob) hostFault() error {
	if j.earlierFault != nil || j.workspace == nil {
		return j.earlierFault
	}
	return j.workspace.Fault()
}

// unlessFaulted gives the entry to write to, which is none for work that a host's fault may have spoiled.
func (j *buildJob) unlessFaulted(e entry) entry {
	if j.hostFault() != nil {
		return entry{}
	}
	return e
}

func (j *buildJob) run(ctx context.Context) (attempt, error) {
	switch {
	case j.server.Unsupported != "":
		return attempt{}, failedAt(audit.StageDetect, j.server.Unsupported)
	case j.server.Recipe.Dockerfile != "" && j.side != baseSide && !j.HeadDockerfiles:
		return attempt{}, failedAt(audit.StageDetect, "It is built from a Dockerfile, and such builds are off for pull requests from forks. A maintainer can push the change to a branch, or the App's operator can set `REFEREE_FORK_DOCKERFILES`.")
	}
	kept, err := j.catalogEntry(ctx)
	if err != nil {
		return attempt{}, err
	}
	// Answers are never kept, so a server with calls to make is always started.
	if catalog, used := kept.listing(); catalog != nil && len(contract.Callable(j.calls, catalog)) == 0 {
		j.report("cached", "the catalog of this tree")
		j.record(Step{Stage: audit.StageList, Cached: true})
		used.Env = j.server.Recipe.Env
		return j.recheck(ctx, kept, attempt{recipe: used, catalog: catalog})
	}
	if err := j.prepare(ctx); err != nil {
		return attempt{}, err
	}
	result, err := j.launch(ctx)
	if err == nil && result.failure == nil && ctx.Err() == nil {
		if result, err = j.learn(ctx, kept, result, 0); err == nil {
			err = j.makeCalls(ctx, result)
		}
	}
	return result, err
}

// catalogEntry is keyed by all that shapes a catalog.
func (j *buildJob) catalogEntry(ctx context.Context) (entry, error) {
	if j.Cache == nil {
		return entry{}, nil
	}
	var err error
	if j.server.Recipe.Dockerfile == "" {
		if j.runtime, err = j.runner.Identity(ctx, j.server.Recipe.Runtime); err != nil {
			return entry{}, fmt.Errorf("preparing the runtime: %w", err)
		}
	}
	if j.Cache.noCatalogs {
		return entry{}, nil
	}
	tree, err := treeDigest(j.tree)
	return j.Cache.entry("catalog", tree, fmt.Sprintf("%q %q", j.server.Recipe, j.Env), j.runtime, mcp.Identity(), ListenFor.String()), err
}

// prepare leaves a workspace in which the server can be started.
func (j *buildJob) prepare(ctx context.Context) error {
	isolated, err := j.installInIsolation(ctx)
	if err == nil && !isolated {
		if err = j.openWorkspace(ctx, j.tree); err == nil {
			err = j.runToEnd(ctx, step{stage: audit.StageInstall, script: j.server.Recipe.Install, registries: true})
		}
	}
	if err != nil {
		return err
	}
	if err := j.runToEnd(ctx, step{stage: audit.StageBuild, script: j.server.Recipe.Build}); err != nil {
		return err
	}
	// Where there is a compiler cache, no code of the repository's has run up to here.
	if isolated {
		j.noteUnkept(j.unlessFaulted(j.compilerEntry()).put(func(w io.Writer) error { return j.workspace.Save(ctx, w, j.server.CompilerCache) }))
	}
	return nil
}

// installInIsolation opens the checkout over dependencies that were installed without it. It
// reports false when the whole checkout has to be installed instead.
func (j *buildJob) installInIsolation(ctx context.Context) (bool, error) {
	installed, err := j.dependencies(ctx)
	if installed == nil {
		return false, err
	}
	defer installed.Close()
	saved := []io.Reader{installed}
	if compiled := j.compilerEntry().open(); compiled != nil {
		defer compiled.Close()
		saved = append(saved, compiled)
	}
	if err = j.openWorkspace(ctx, j.tree, saved...); errors.Is(err, sandbox.ErrDamaged) {
		j.compilerEntry().drop()
		j.dependenciesEntry().drop()
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err = j.runToEnd(ctx, step{stage: audit.StageInstall, script: j.server.Dependencies.Finish}); exitedBadly(err) && j.hostFault() == nil {
		return false, nil
	}
	return err == nil, err
}

func (j *buildJob) compilerEntry() entry {
	if j.server.CompilerCache == "" {
		return entry{}
	}
	return j.Cache.entry("compiler", j.server.CompilerCache, j.server.Recipe.Path, j.runtime)
}

func (j *buildJob) openWorkspace(ctx context.Context, files string, saved ...io.Reader) error {
	// An audit has the disk of one workspace, but for the second in which the head is still listened to.
	if err := errors.Join(j.closeWorkspace(), j.removal.wait()); err != nil {
		return err
	}
	how, log := j.server.Recipe, &text.Tail{}
	spec := sandbox.Spec{Files: files, Runtime: how.Runtime, Saved: saved, Log: log}
	// Pulling an image is no stage of the repository's, so a short timeout does not apply to it.
	stage, what, timeout := audit.StageInstall, "Copying the checkout", max(j.Timeout, defaultBuildTimeout)
	if how.Dockerfile != "" {
		j.report(string(audit.StageBuild), how.Dockerfile)
		spec.Dockerfile, spec.Context, spec.Credentials = how.Dockerfile, how.Path, j.Credentials
		stage, what, timeout = audit.StageBuild, "Building "+text.Quote(how.Dockerfile), cmp.Or(j.Timeout, defaultBuildTimeout)
	}
	opening, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	var err error
	if j.workspace, err = j.runner.Open(opening, spec); how.Dockerfile != "" {
		j.record(Step{Stage: stage, Command: how.Dockerfile, Took: time.Since(began), Failed: err != nil, Online: true, Log: log.String()})
	}

	switch {
	case err == nil:
		return nil
	case errors.Is(err, sandbox.ErrNoImages):
		return failedAt(audit.StageDetect, "It is built from a Dockerfile, which needs the Docker sandbox. Use that, or give its `install`, `build` and `start` commands in `"+config.Path+"`.")
	case how.Dockerfile != "" && errors.Is(err, context.DeadlineExceeded):
		return stageError{&audit.Failure{Stage: stage, Log: log.String(), Message: tookTooLong(what, timeout)}}
	case exitedBadly(err) || isLimit(err):
		return stageError{&audit.Failure{Stage: stage, Log: log.String(), Message: fmt.Sprintf("%s failed (%s).", what, describeEnd(err))}}
	}
	return fmt.Errorf("preparing the sandbox: %w", err)
}

func (j *buildJob) closeWorkspace() error {
	workspace := j.workspace
	j.earlierFault = j.hostFault()
	if j.workspace = nil; workspace == nil {
		return nil
	}
	return j.removal.begin(workspace)
}

func (j *buildJob) env() []string { return slices.Concat(j.server.Recipe.Env, j.Env) }

func (j *buildJob) report(stage, detail string) {
	j.progress("%s (%s): %s: %s", text.Line(j.server.Name), j.side, stage, text.Line(detail))
}

// noteUnkept goes on without the cache, which only saves time.
func (j *buildJob) noteUnkept(err error) {
	if err != nil {
		j.report("not cached", err.Error())
	}
}
