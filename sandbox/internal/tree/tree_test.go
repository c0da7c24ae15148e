package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNestingDeeperThanAnyPath(t *testing.T) {
	top := filepath.Join(t.TempDir(), "top")
	must(t, os.Mkdir(top, 0o700))
	dir, err := os.OpenRoot(top)
	must(t, err)
	for range 4 * maxDepth {
		must(t, dir.Mkdir("nested", 0o700))
		next, err := dir.OpenRoot("nested")
		must(t, errors.Join(err, dir.Close()))
		dir = next
	}
	must(t, dir.Close())

	if !Reaches(t.Context(), top, 1<<40) {
		t.Error("a tree too deep to measure counts as within the limit")
	}
	must(t, Remove(top))
	if _, err := os.Stat(top); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Remove, Stat gives %v", err)
	}
}

func TestReachesFollowsNoLink(t *testing.T) {
	large, linking := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(large, "file"), nil, 0o644))
	must(t, os.WriteFile(filepath.Join(large, "other"), nil, 0o644))
	must(t, os.Symlink(large, filepath.Join(linking, "link")))
	if !Reaches(t.Context(), large, 2*minEntryBytes) {
		t.Error("two empty files cost less than two entries")
	}
	if Reaches(t.Context(), linking, 2*minEntryBytes) {
		t.Error("what is behind a link was counted")
	}
}

func TestCopyFillsReadOnlyFoldersAndKeepsTimes(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	defer func() { must(t, errors.Join(Remove(from), Remove(to))) }()
	file, then := filepath.Join(from, "sealed", "file"), time.Unix(1_000_000_000, 0)
	must(t, os.Mkdir(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte("content"), 0o644))
	must(t, errors.Join(os.Chmod(file, 0o555|fs.ModeSetuid), os.Chtimes(file, then, then), os.Chmod(filepath.Dir(file), 0o555)))

	builder, err := NewBuilder(filepath.Dir(to), 0, 1<<20)
	must(t, err)
	must(t, Source{Dir: from, Checkout: true}.Walk(t.Context(), Visitor(builder.Add).Under(filepath.Base(to))))
	must(t, builder.Close())
	info, err := os.Stat(filepath.Join(to, "sealed", "file"))
	must(t, err)
	if info.Mode() != 0o555 || !info.ModTime().Equal(then) || info.Size() != 7 {
		t.Errorf("the copy is %s, want 7 bytes of %v with no set-user-id bit", fs.FormatFileInfo(info), then)
	}
}
