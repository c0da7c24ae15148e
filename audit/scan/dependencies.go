package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

func (j *buildJob) dependenciesEntry() entry {
	wanted := j.server.Dependencies
	if wanted == nil {
		return entry{}
	}
	parts := []string{"dependencies", wanted.Install, j.server.Recipe.Path, fmt.Sprintf("%q", j.env()), j.runtime}
	for _, file := range wanted.Files {
		parts = append(parts, file.Path, string(file.Content))
	}
	return j.Cache.entry(parts...)
}

// dependencies gives an archive of the installed dependencies, from the cache or from an install
// that sees nothing of the checkout but the files in its key. It is nil when the whole checkout
// has to be installed instead.
func (j *buildJob) dependencies(ctx context.Context) (*os.File, error) {
	if j.server.Dependencies == nil || j.runner.Backend() == sandbox.None {
		return nil, nil
	}
	kept := j.dependenciesEntry()
	if archive := kept.open(); archive != nil {
		j.report("cached", "the dependencies")
		j.record(Step{Stage: audit.StageInstall, Command: j.server.Dependencies.Install, Cached: true})
		return archive, nil
	}

	scratch, err := os.MkdirTemp(filepath.Dir(j.tree), "dependencies-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	files := filepath.Join(scratch, "files")
	if err := writeFiles(files, j.server.Recipe.Path, j.server.Dependencies.Files); err != nil {
		return nil, err
	}
	if err := j.openWorkspace(ctx, files); err != nil {
		return nil, err
	}
	err = j.runToEnd(ctx, step{stage: audit.StageInstall, script: j.server.Dependencies.Install, registries: true})
	if exitedBadly(err) && j.hostFault() == nil {
		return nil, nil // It may need more of the checkout than it was given.
	} else if err != nil {
		return nil, err
	}

	archive, err := os.Create(filepath.Join(scratch, "archive"))
	if err != nil {
		return nil, err
	}
	if err := j.workspace.Save(ctx, archive, ""); isLimit(err) {
		return nil, errors.Join(failedAt(audit.StageInstall, "The install "+describeEnd(err)+"."), archive.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("saving the dependencies: %w", err), archive.Close())
	}
	size, _ := archive.Seek(0, io.SeekCurrent)
	j.noteUnkept(j.unlessFaulted(kept).put(func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(archive, 0, size))
		return err
	}))
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	return archive, nil
}

func writeFiles(dir, serverPath string, files []recipe.File) error {
	if err := os.MkdirAll(filepath.Join(dir, serverPath), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(file.Path), 0o755), root.WriteFile(file.Path, file.Content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
