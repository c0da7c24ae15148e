package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// build takes one server of one tree through install, build, start and list.
func (s Scanner) build(ctx context.Context, runner *sandbox.Runner, tree string, server recipe.Server, side string) (*audit.Snapshot, error) {
	if server.Unsupported != "" {
		return lint(server.Name, nil, &audit.Failure{Stage: audit.StageDetect, Message: server.Unsupported}), nil
	}
	workspace, err := runner.Open(ctx, sandbox.Spec{Files: tree})
	if isLimit(err) {
		return lint(server.Name, nil, &audit.Failure{Stage: audit.StageInstall, Message: "The checkout alone " + withSetting(err).Error() + "."}), nil
	} else if err != nil {
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	job := &buildJob{Scanner: s, workspace: workspace, server: server, side: side}
	catalog, failure := job.run(ctx)
	if err := errors.Join(job.fault, workspace.Close(), ctx.Err()); err != nil {
		return nil, err
	}
	snapshot := lint(server.Name, catalog, failure)
	snapshot.Recipe = &server.Recipe
	return snapshot, nil
}

type buildJob struct {
	Scanner
	workspace *sandbox.Workspace
	server    recipe.Server
	side      string
	// fault is the sandbox's own failure to start a command, for which the server is not to blame.
	fault error
}

func (j *buildJob) run(ctx context.Context) (*audit.Catalog, *audit.Failure) {
	if failure := j.runToEnd(ctx, audit.StageInstall, j.server.Recipe.Install); failure != nil {
		return nil, failure
	}
	if failure := j.runToEnd(ctx, audit.StageBuild, j.server.Recipe.Build); failure != nil {
		failure.Message += " A build has no network; whatever downloads belongs in `install`."
		return nil, failure
	}
	return j.collect(ctx, j.start, j.command(audit.StageStart, j.server.Recipe.Start))
}

func (j *buildJob) command(stage audit.Stage, script string) sandbox.Command {
	j.progress("%s (%s): %s: %s", text.Line(j.server.Name), j.side, stage, text.Line(script))
	return sandbox.Command{
		Args: []string{"sh", "-c", script}, Dir: j.server.Recipe.Path,
		Env: slices.Concat(j.server.Recipe.Env, j.Env), Registries: stage == audit.StageInstall,
	}
}

func (j *buildJob) start(ctx context.Context, command sandbox.Command) (*sandbox.Process, error) {
	process, err := j.workspace.Start(ctx, command)
	if err != nil && !isLimit(err) && ctx.Err() == nil {
		j.fault = fmt.Errorf("starting a command in the sandbox: %w", err)
	}
	return process, withSetting(err)
}

func (j *buildJob) runToEnd(ctx context.Context, stage audit.Stage, script string) *audit.Failure {
	if script == "" {
		return nil
	}
	timeout := cmp.Or(j.Timeout, defaultBuildTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command, log := j.command(stage, script), &text.Tail{}
	command.Stdout, command.Stderr = log, log
	process, err := j.start(ctx, command)
	if err == nil {
		defer process.Close()
		_ = process.Stdin.Close() // A script that asks a question gets no answer, rather than the whole timeout.
		err = explained{process}.Wait()
	}
	if err == nil {
		return nil
	}
	message := fmt.Sprintf("%s failed (%s).", text.Quote(script), text.Line(err.Error()))
	if errors.Is(err, context.DeadlineExceeded) {
		message = fmt.Sprintf("%s did not finish within %s (`--timeout`).", text.Quote(script), timeout)
	}
	return &audit.Failure{Stage: stage, Message: message, Log: log.String()}
}

// explained is a process whose end at a limit names the setting that raises it.
type explained struct{ *sandbox.Process }

func (e explained) Wait() error { return withSetting(e.Process.Wait()) }

func isLimit(err error) bool {
	_, ok := errors.AsType[*sandbox.LimitError](err)
	return ok
}

func withSetting(err error) error {
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		return fmt.Errorf("%w, set by `REFEREE_LIMIT_%s`", limit, strings.ToUpper(string(limit.Limit)))
	}
	return err
}
