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

// build takes one server of one tree through install, build, start and list.
func (s Scanner) build(ctx context.Context, runner *sandbox.Runner, tree string, server recipe.Server, side string) (snapshot *audit.Snapshot, err error) {
	if server.Unsupported != "" {
		return lint(server.Name, nil, &audit.Failure{Stage: audit.StageDetect, Message: server.Unsupported}), nil
	}
	workspace, err := runner.Open(ctx, tree)
	if err != nil {
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	defer func() { err = errors.Join(err, workspace.Close(), ctx.Err()) }()

	command := func(stage audit.Stage, script string) sandbox.Command {
		s.progress("%s (%s): %s: %s", text.Line(server.Name), side, stage, text.Line(script))
		return sandbox.Command{
			Args: []string{"sh", "-c", script}, Dir: server.Recipe.Path,
			Env: slices.Concat(server.Recipe.Env, s.Env), Registries: stage == audit.StageInstall,
		}
	}
	var catalog *audit.Catalog
	var failure *audit.Failure
	for _, step := range []struct {
		stage  audit.Stage
		script string
	}{{audit.StageInstall, server.Recipe.Install}, {audit.StageBuild, server.Recipe.Build}} {
		if step.script != "" && failure == nil {
			failure = s.runToEnd(ctx, workspace, step.stage, command(step.stage, step.script))
		}
	}
	if failure == nil {
		catalog, failure = s.collect(ctx, workspace.Start, command(audit.StageStart, server.Recipe.Start))
	}
	snapshot = lint(server.Name, catalog, failure)
	snapshot.Recipe = &server.Recipe
	return snapshot, nil
}

func (s Scanner) runToEnd(ctx context.Context, workspace *sandbox.Workspace, stage audit.Stage, command sandbox.Command) *audit.Failure {
	timeout := cmp.Or(s.Timeout, defaultBuildTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	log := &text.Tail{}
	command.Stdout, command.Stderr = log, log
	process, err := workspace.Start(ctx, command)
	if err == nil {
		defer process.Close()
		_ = process.Stdin.Close() // A script that asks a question gets no answer, rather than the whole timeout.
		err = process.Wait()
	}
	if err == nil {
		return nil
	}
	script := text.Quote(command.Args[len(command.Args)-1])
	message := fmt.Sprintf("%s failed (%s).", script, text.Line(err.Error()))
	if errors.Is(err, context.DeadlineExceeded) {
		message = fmt.Sprintf("%s did not finish within %s (`--timeout`).", script, timeout)
	}
	if stage == audit.StageBuild {
		message += " A build has no network; whatever downloads belongs in `install`."
	}
	return &audit.Failure{Stage: stage, Message: message, Log: log.String()}
}
