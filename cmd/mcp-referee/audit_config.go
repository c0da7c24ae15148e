package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/scan"
)

// configFile is a config together with the bytes that it was read from.
type configFile struct {
	config.Config
	content []byte
}

// localConfig reads --config or, if there is one, the config of the project in dir.
func (f judgingFlags) localConfig(dir string, streams console) (file configFile, err error) {
	path := cmp.Or(f.Config, filepath.Join(dir, config.Path))
	if f.Config != "" {
		file.content, err = readInput(path, ampleForAConfig)
	} else if file.content, err = config.ReadFile(dir); err == nil && file.content == nil {
		return file, nil
	}
	if err != nil {
		return file, fmt.Errorf("reading the config: %w", err)
	}
	streams.note("config: %s", path)
	if file.Config, err = config.Parse(file.content); err != nil {
		return file, &stoppedError{"The config is not valid", fmt.Errorf("%s: %w", path, err)}
	}
	return file, nil
}

// configOfBase gives the config whose policy judges the change, and tells trees where theirs are.
// A --config that the change could have written is read at the base, as the usual file is.
func (c *auditCommand) configOfBase(ctx context.Context, base baseCommits, local configFile, trees *scan.Trees, streams console) (config.Config, error) {
	if c.Config == "" {
		return c.usualConfigOfBase(ctx, base)
	}
	root, err := base.repo.Root(ctx)
	if err != nil {
		return config.Config{}, err
	}
	path, err := root.PathOf(c.Config)
	if trees.Config = &local.Config; err != nil || path == "" {
		return local.Config, err
	}
	if link, err := root.LinkOnTheWay(ctx, base.tip, path); err != nil {
		return config.Config{}, err
	} else if link != "" {
		return config.Config{}, c.badConfigOfBase(path, fmt.Errorf(
			"%s is a link or a submodule, which is not followed; give --config the file's own path, or a copy that git does not track", link))
	}
	atTip, err := root.ReadFile(ctx, base.tip, path)
	if err != nil {
		return config.Config{}, c.badConfigOfBase(path, err)
	}
	if atTip == nil {
		if inChange, err := root.Tracks(ctx, path); err != nil || !inChange {
			return local.Config, err
		}
	}
	atMergeBase, _ := root.ReadFile(ctx, base.mergeBase, path) // One that cannot be read counts as absent.
	trees.Config, trees.ConfigName = nil, path
	trees.ConfigFiles = map[string][]byte{trees.Head: local.content, trees.Base: atMergeBase, trees.Tip: atTip}
	if atTip == nil {
		streams.note("config: %s is not on %s, so its policy counts once it is merged; to use it now, keep it outside the repository", path, c.Base)
		return c.usualConfigOfBase(ctx, base)
	}
	streams.note("config: the policy is that of %s on %s", path, c.Base)
	settings, err := config.Parse(atTip)
	return settings, c.badConfigOfBase(path, err)
}

func (c *auditCommand) usualConfigOfBase(ctx context.Context, base baseCommits) (settings config.Config, err error) {
	file, err := base.repo.ReadFile(ctx, base.tip, config.Path)
	if err == nil {
		settings, err = config.Parse(file)
	}
	return settings, c.badConfigOfBase(config.Path, err)
}

func (c *auditCommand) badConfigOfBase(path string, err error) error {
	if err == nil {
		return nil
	}
	return &stoppedError{"The base branch's config is not valid", fmt.Errorf("%s on %s: %w", path, c.Base, err)}
}

const ampleForAConfig = 1 << 20

// readInput reads a file that a flag names, which may be a pipe that never ends. It stops one byte
// past the limit, and leaves the refusal to the parser.
func readInput(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}
