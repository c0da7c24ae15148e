package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// auditCheckout audits a copy of the work tree, made in scratch, and gives the sandbox that it used.
func (c *auditCommand) auditCheckout(ctx context.Context, scanner scan.Scanner, scratch string, streams console) (*scan.Result, *sandbox.Runner, error) {
	dir := cmp.Or(c.Dir, ".")
	repo := checkout.Open(dir)
	trees := scan.Trees{Head: filepath.Join(scratch, "head")}
	settings, err := c.localConfig(dir, streams)
	if err != nil {
		return nil, nil, err
	}
	if c.Config != "" || c.Base == "" {
		trees.Config = new(settings)
	}
	if c.Base != "" {
		trees.Base = filepath.Join(scratch, "base")
		tip, err := exportBase(ctx, repo, c.Base, &trees)
		if err != nil {
			return nil, nil, err
		}
		if c.Config == "" {
			if settings, err = configAt(ctx, repo, tip); err != nil {
				return nil, nil, &stoppedError{"The base branch's config is not valid", fmt.Errorf("%s on %s: %w", config.Path, c.Base, err)}
			}
		}
	}
	scanner.Policy = c.withFlags(settings.Policy)

	runner, err := c.Checkout.runner(ctx, streams)
	if err != nil {
		return nil, nil, err
	}
	result, err := c.Checkout.scan(ctx, scanner, runner, dir, trees, streams)
	if err == nil && result.Report.Verdict == audit.VerdictSkipped {
		noteEnclosingRepository(dir, streams)
	}
	return result, runner, err
}

// exportBase writes the merge base of HEAD and ref and, if it is another, ref's own commit, which it gives.
func exportBase(ctx context.Context, repo *checkout.Repo, ref string, trees *scan.Trees) (tip string, err error) {
	if tip, err = repo.Resolve(ctx, ref); err != nil {
		return "", fmt.Errorf("--base %s names no commit here; check the name, or fetch it: %w", ref, err)
	}
	mergeBase, err := repo.MergeBase(ctx, tip, "HEAD")
	if err != nil {
		return "", fmt.Errorf("%s and HEAD have no commit in common; in a shallow clone, run git fetch --unshallow", ref)
	}
	if tip != mergeBase {
		trees.Tip = trees.Base + "-tip"
		err = repo.Export(ctx, tip, trees.Tip)
	}
	return tip, errors.Join(err, repo.Export(ctx, mergeBase, trees.Base))
}

func configAt(ctx context.Context, repo *checkout.Repo, commit string) (config.Config, error) {
	file, err := repo.ReadFile(ctx, commit, config.Path)
	if err != nil {
		return config.Config{}, err
	}
	return config.Parse(file)
}

// localConfig reads --config or, if there is one, the config of the project in dir.
func (c *auditCommand) localConfig(dir string, streams console) (config.Config, error) {
	path := cmp.Or(c.Config, filepath.Join(dir, config.Path))
	var file []byte
	var err error
	if c.Config != "" {
		file, err = readInput(path, ampleForAConfig)
	} else if file, err = config.ReadFile(dir); err == nil && file == nil {
		return config.Config{}, nil
	}
	if err != nil {
		return config.Config{}, fmt.Errorf("reading the config: %w", err)
	}
	streams.note("config: %s", path)
	settings, err := config.Parse(file)
	if err != nil {
		return config.Config{}, &stoppedError{"The config is not valid", fmt.Errorf("%s: %w", path, err)}
	}
	return settings, nil
}
