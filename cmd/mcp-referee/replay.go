package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

type replayCommand struct {
	Dir string `arg:"" optional:"" default:"." help:"The checkout, or a folder of it; the current folder by default. Only its commits are read."`

	Last int    `default:"10" placeholder:"N" help:"How many commits of the first-parent line to judge; 10 by default."`
	Head string `default:"HEAD" placeholder:"REF" help:"The last of those commits; HEAD by default."`
	judgingFlags

	Format   string `group:"Output" enum:"text,json" default:"text" help:"text, or json with each commit's whole report."`
	Comments string `group:"Output" placeholder:"DIR" help:"Write what the check would have said of each commit to DIR/COMMIT.md."`

	Checkout checkoutFlags `embed:"" group:"Sandbox"`
}

func (replayCommand) Help() string {
	return "Each commit is judged by its parent's config. The work tree's stands in where a commit has none, and --config for all. " +
		"The exit status is 0 whatever the verdicts, and 2 if a commit could not be judged."
}

func (c *replayCommand) Run(ctx context.Context, streams console) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	repo := checkout.Open(c.Dir)
	commits, err := c.commits(ctx, repo, streams)
	if err != nil {
		return err
	}
	lent, err := c.lentConfig(ctx, repo, streams)
	if err != nil {
		return err
	}
	runner, err := c.Checkout.runner(ctx, streams)
	if err != nil {
		return withBlame(err)
	}
	scratch, remove, err := sandbox.Scratch()
	if err != nil {
		return withBlame(err)
	}
	defer func() { _ = remove() }()
	judge := c.newJudge(repo, runner, scratch, lent, streams)
	defer judge.close()
	return c.replay(ctx, judge, commits, streams)
}

func (c *replayCommand) checkFlags() error {
	if c.Last < 1 {
		return errors.New("--last counts commits, so give it 1 or more")
	}
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; name a git checkout, and its branch with --head", c.Dir)
	}
	return c.check()
}

// commits gives those to judge, the oldest first.
func (c *replayCommand) commits(ctx context.Context, repo *checkout.Repo, streams console) ([]checkout.Commit, error) {
	head, err := repo.Resolve(ctx, c.Head)
	if err != nil {
		return nil, fmt.Errorf("%s names no commit in %s; replay needs a git repository with its history: %w", c.Head, c.Dir, err)
	}
	commits, err := repo.LastCommits(ctx, head, c.Last)
	if err != nil {
		return nil, err
	}
	const cure = "run git fetch --unshallow, or check out with fetch-depth: 0"
	switch _, err := repo.Resolve(ctx, cmp.Or(commits[0].Parent, head)); {
	case err != nil && len(commits) == 1:
		return nil, errors.New("this shallow clone lacks the commit's parent; " + cure)
	case err != nil:
		commits = commits[1:]
		streams.note("This shallow clone has the parents of only %s; for more, %s.", text.Count(len(commits), "commit"), cure)
	case len(commits) < c.Last:
		streams.note("The history has only %s.", text.Count(len(commits), "commit"))
	}
	return commits, nil
}

// lentConfig gives today's config, and says where it counts.
func (c *replayCommand) lentConfig(ctx context.Context, repo *checkout.Repo, streams console) (configFile, error) {
	lent, err := c.localConfig(c.Dir, streams)
	if err != nil || c.Config != "" || lent.content == nil {
		return lent, err
	}
	if committed, _ := repo.ReadFile(ctx, c.Head, config.Path); committed != nil {
		streams.note("config: a commit that has its own keeps it; to judge all by this one, name it with --config")
	}
	return lent, nil
}

// replay prints a row for each commit as it is judged. An interrupt keeps what is done.
func (c *replayCommand) replay(ctx context.Context, judge *commitJudge, commits []checkout.Commit, streams console) (failures error) {
	if c.Comments != "" {
		if err := os.MkdirAll(c.Comments, 0o755); err != nil {
			return fmt.Errorf("--comments: %w", err)
		}
	}
	table := streams.out
	if c.Format == "json" {
		table = streams.err
	}
	screen := terminalOf(table)
	done := report.Replay{Version: audit.ReportVersion, Commits: []report.Replayed{}}
	for n, commit := range commits {
		progress, stop := streams.aside(fmt.Sprintf("[%d/%d] %.7s ", n+1, len(commits), commit.ID))
		row, comment, err := judge.judge(ctx, commit, progress)
		if stop(); ctx.Err() != nil {
			break
		} else if err != nil {
			streams.note("%.7s: %s", commit.ID, text.Block(err.Error()))
			failures = errors.New("not every commit could be judged, for the reasons above")
		}
		done.Commits = append(done.Commits, row)
		if _, err := fmt.Fprint(table, report.Text{Color: screen.color}.ReplayRow(done, n)); err != nil {
			return err
		}
		if c.Comments != "" && err == nil {
			if err := os.WriteFile(filepath.Join(c.Comments, commit.ID[:7]+".md"), []byte(comment), 0o644); err != nil {
				return fmt.Errorf("--comments: %w", err)
			}
		}
	}
	_, err := fmt.Fprintf(table, "\n%s\n", done.Totals())
	if c.Format == "json" {
		var document []byte
		if document, err = done.JSON(); err == nil {
			_, err = streams.out.Write(document)
		}
	} else if c.Comments == "" && ctx.Err() == nil {
		streams.note("To read what the check would have said of each, add --comments DIR.")
	}
	return errors.Join(failures, err, ctx.Err())
}
