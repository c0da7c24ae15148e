package tree

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func archiveOf(t *testing.T, entries ...tar.Header) []byte {
	t.Helper()
	var archive bytes.Buffer
	must(t, Archive(&archive, func(visit Visitor) error {
		for _, entry := range entries {
			must(t, visit(&entry, strings.NewReader("hostile")))
		}
		return nil
	}))
	return archive.Bytes()
}

func restore(t *testing.T, archive []byte) error {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "work"), 0o700))
	builder, err := NewBuilder(dir, 0, 1<<20)
	must(t, err)
	defer func() { must(t, errors.Join(builder.Close(), Remove(dir))) }()
	return Restore(t.Context(), bytes.NewReader(archive), builder.Add)
}

func file(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: 7} }

func link(kind byte, name, target string) tar.Header {
	return tar.Header{Typeflag: kind, Name: name, Linkname: target}
}

func TestHostileArchivesChangeNothingOutside(t *testing.T) {
	outside := t.TempDir()
	victim := filepath.Join(outside, "victim")
	must(t, os.WriteFile(victim, []byte("intact"), 0o600))
	toFolder, toFile := link(tar.TypeSymlink, "work/link", outside), link(tar.TypeSymlink, "work/link", victim)
	folder := tar.Header{Typeflag: tar.TypeDir, Name: "work/link"}

	for name, tc := range map[string]struct {
		entries []tar.Header
		damaged bool
	}{
		"an absolute path":           {[]tar.Header{file(victim)}, true},
		"a path that climbs":         {[]tar.Header{file("work/../../" + filepath.Base(outside) + "/victim")}, true},
		"a new top folder":           {[]tar.Header{file("other/file")}, true},
		"a link for a top folder":    {[]tar.Header{link(tar.TypeSymlink, "work", outside)}, true},
		"a path through a link":      {[]tar.Header{toFolder, file("work/link/victim")}, true},
		"a link for an open folder":  {[]tar.Header{folder, toFolder, file("work/link/victim")}, true},
		"a hard link to the outside": {[]tar.Header{link(tar.TypeLink, "work/hard", victim)}, true},
		"a hard link through a link": {[]tar.Header{toFolder, link(tar.TypeLink, "work/hard", "work/link/victim")}, true},
		"a hard link to itself":      {[]tar.Header{file("work/a"), link(tar.TypeLink, "work/a", "work/a")}, true},
		"a hard link to a link":      {[]tar.Header{toFile, link(tar.TypeLink, "work/hard", "work/link"), file("work/hard")}, false},
		"a file over a link":         {[]tar.Header{toFile, file("work/link")}, false},
		"a folder over a link":       {[]tar.Header{toFolder, folder, file("work/link/victim")}, false},
	} {
		if err := restore(t, archiveOf(t, tc.entries...)); errors.Is(err, ErrDamaged) != tc.damaged || (err != nil && !tc.damaged) {
			t.Errorf("%s: got %v, want damaged to be %v", name, err, tc.damaged)
		}
		info, err := os.Stat(victim)
		must(t, err)
		neighbours, err := os.ReadDir(outside)
		must(t, err)
		if info.Size() != int64(len("intact")) || info.Mode() != 0o600 || len(neighbours) != 1 {
			t.Fatalf("%s changed the outside", name)
		}
	}
}

func TestAnyCutOrChangeIsDamage(t *testing.T) {
	archive := archiveOf(t, file("work/a"), file("work/b"))
	must(t, restore(t, archive))
	for at := 0; at < len(archive); at += 128 {
		changed := bytes.Clone(archive)
		changed[at] ^= 1
		for how, damaged := range map[string][]byte{"cut": archive[:at], "changed": changed} {
			if err := restore(t, damaged); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s at %d: got %v, want ErrDamaged", how, at, err)
			}
		}
	}
}
