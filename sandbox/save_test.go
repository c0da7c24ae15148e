package sandbox_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func saved(t *testing.T, w *sandbox.Workspace, homeFolder string) []byte {
	t.Helper()
	var archive bytes.Buffer
	must(t, w.Save(t.Context(), &archive, homeFolder))
	return archive.Bytes()
}

func readers(archives ...[]byte) []io.Reader {
	var list []io.Reader
	for _, archive := range archives {
		list = append(list, bytes.NewReader(archive))
	}
	return list
}

func TestSaveAndRestore(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		outside, files := t.TempDir(), t.TempDir()
		runner := newRunner(t, sandbox.Options{Backend: backend})
		first := open(t, runner, t.TempDir())
		paths := output(t, first, shell(`set -e; pwd; echo "$HOME"
			mkdir -p sealed both was-folder/deep ~/.cache/go ~/other
			echo kept >sealed/file; touch -d @1000000000 sealed/file; chmod 444 sealed/file; chmod 555 sealed
			echo old >one; ln one two; ln one three; echo old >was-file; touch both/old ~/other/file; echo cached >~/.cache/go/file
			ln -s ../../../../etc/passwd up; ln -s '`+outside+`' src; ln -s '`+outside+`/file' config; ln -s /etc ~/link`))
		for _, name := range []string{"three", "src/main", "config", "both/new", "was-file/inner", "was-folder"} {
			writeFile(t, filepath.Join(files, name), "new\n", 0o644)
		}

		check(t, openSpec(t, runner, sandbox.Spec{Files: files, Saved: readers(saved(t, first, ""))}),
			fact{`pwd; echo "$HOME"`, paths},
			fact{"find sealed -printf '%m '; find sealed/file -printf '%Ts '; cat sealed/file", "555 444 1000000000 kept"},
			fact{"readlink up", "../../../../etc/passwd"},
			fact{"cat one two; [ one -ef two ] && echo linked", "old\nold\nlinked"},
			fact{"cat three src/main config was-file/inner was-folder | xargs", "new new new new new"},
			fact{"echo both/* ~/other/*", "both/new both/old /sandbox/home/other/file"},
			fact{"touch both/more ~/.cache/go/more && echo more >>one && echo writable", "writable"},
		)
		equal(t, "files written through links", entries(t, outside), 0)

		parts := readers(saved(t, first, ".cache/go"), saved(t, first, "absent/folder"), saved(t, first, "link"), saved(t, first, "other/file/x"))
		check(t, openSpec(t, runner, sandbox.Spec{Files: t.TempDir(), Saved: parts}),
			fact{"find . ~ ! -type d", "/sandbox/home/.cache/go/file"},
			fact{"touch ~/.cache/new && cat ~/.cache/go/file", "cached"},
		)
	})
}

func TestBadArchivesAndBadTimesToSave(t *testing.T) {
	inParallel(t, []sandbox.Backend{sandbox.Bubblewrap, sandbox.Docker}, func(t *testing.T, backend sandbox.Backend) {
		const limit = 4 << 20
		want := sandbox.LimitError{Limit: sandbox.LimitDisk, Value: limit}
		dir, files := t.TempDir(), t.TempDir()
		runner := newRunner(t, sandbox.Options{Backend: backend, Dir: dir, Limits: sandbox.Limits{DiskBytes: limit}})
		must(t, os.WriteFile(filepath.Join(files, "large"), make([]byte, 3<<20), 0o644))
		w := open(t, runner, files)
		archive := saved(t, w, "")

		// What the files replace is not counted twice.
		must(t, openSpec(t, runner, sandbox.Spec{Files: files, Saved: readers(archive)}).Close())
		must(t, os.Rename(filepath.Join(files, "large"), filepath.Join(files, "other")))
		_, err := runner.Open(t.Context(), sandbox.Spec{Files: files, Saved: readers(archive)})
		wantLimit(t, err, want, "disk limit")
		_, err = runner.Open(t.Context(), sandbox.Spec{Files: files, Saved: readers(archive[:len(archive)/2])})
		equal(t, "is ErrDamaged", errors.Is(err, sandbox.ErrDamaged), true)
		equal(t, "workspaces", entries(t, dir), 1)

		p := starter(w.Start).process(t, shell("truncate -s 3M sparse; read -r line || :"))
		errorMentions(t, w.Save(t.Context(), io.Discard, ""), "is running")
		must(t, errors.Join(p.Stdin.Close(), p.Wait()))
		wantLimit(t, w.Save(t.Context(), io.Discard, ""), want, "disk limit")
		errorMentions(t, w.Save(t.Context(), io.Discard, "../work"), "outside the home folder")
	})
}

func TestNoneCannotSave(t *testing.T) {
	err := emptyWorkspace(t, sandbox.Options{Backend: sandbox.None}).Save(t.Context(), io.Discard, "")
	equal(t, "is ErrUnsupported", errors.Is(err, errors.ErrUnsupported), true)
}
