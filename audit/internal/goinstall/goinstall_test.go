package goinstall

import (
	"archive/zip"
	"bytes"
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcp-referee/mcp-referee/audit"
)

type tree map[string]string

func (files tree) with(more tree) tree {
	joined := maps.Clone(files)
	maps.Copy(joined, more)
	return joined
}

func (files tree) write(t *testing.T) string {
	t.Helper()
	dir, all := t.TempDir(), fstest.MapFS{}
	for name, content := range files {
		all[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, all); err != nil {
		t.Fatal(err)
	}
	return dir
}

const (
	home     = "example.com/acme/notes"
	goMod    = "module " + home + "\n\ngo 1.22\n"
	replace  = "replace example.com/kit => ./kit\n"
	mainFunc = "func main() {}\n"
)

var notes = tree{"go.mod": goMod, "cmd/notes/main.go": "package main\n" + mainFunc}

func readme(target string) tree { return tree{"README.md": "```\ngo install " + target + "\n```\n"} }

// install serves the files from a proxy in a folder as the module at home, and gives what the go command says to the README's
// instruction. It is empty if that works.
func install(t *testing.T, files tree) string {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range files {
		entry, _ := writer.Create(home + "@v1.0.0/" + name)
		_, _ = entry.Write([]byte(content))
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	const at = home + "/@v/"
	proxy := tree{at + "list": "v1.0.0", at + "v1.0.0.info": `{"Version":"v1.0.0"}`, at + "v1.0.0.mod": files["go.mod"], at + "v1.0.0.zip": archive.String(),
		at + "v2.0.0.info": `{"Version":"v2.0.0"}`, at + "v2.0.0.mod": files["go.mod"]}.write(t)
	target := home + "/cmd/notes@latest"
	if m := installsAt().FindStringSubmatch(files["README.md"]); m != nil {
		target = m[1] + "@" + m[2]
	}
	// With -n it loads every package and embedded file, and compiles none.
	command := exec.CommandContext(t.Context(), "go", "install", "-n", target)
	command.Dir = t.TempDir()
	// A comma, which a test's folder may have, would begin another proxy.
	command.Env = append(os.Environ(), "GOPROXY=file://"+strings.ReplaceAll(proxy, ",", "%2C"), "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOTOOLCHAIN=local",
		"GOFLAGS=-modcacherw", "GOPATH="+command.Dir, "GOMODCACHE="+filepath.Join(command.Dir, "mod"))
	if output, err := command.CombinedOutput(); err != nil {
		return cmp.Or(string(output), err.Error())
	}
	return ""
}

func TestFindingsAgreeWithTheGoCommand(t *testing.T) {
	t.Parallel()
	embeds := func(header string) tree {
		return tree{"cmd/notes/main.go": "package main\nimport _ \"" + home + "/ui\"\n" + mainFunc, "ui/ui.go": "package ui\n",
			"ui/page.go": header + "package ui\nimport \"embed\"\n//go:embed all:dist\nvar Page embed.FS\n"}
	}
	for name, test := range map[string]struct {
		files tree
		// says is a part of go's error, and marks begins the text that the finding is on.
		says, marks string
		fixed       bool
	}{
		"sound":     {files: readme(home + "/cmd/notes@latest")},
		"a pattern": {files: readme(home + "/...@latest")},
		"replace": {files: tree{"go.mod": goMod + replace + "replace (\n\ta.test/b => a.test/c v1.0.0\n)\n"},
			says: "replace directives", marks: "replace", fixed: true},
		"exclude": {files: tree{"go.mod": goMod + "exclude a.test/b v1.0.0"}, says: "exclude directives", marks: "exclude", fixed: true},
		"told, beside an image": {files: readme(home + "/cmd/notes@v1.0.0").with(tree{"go.mod": goMod + replace, "Dockerfile": ""}),
			says: "replace", marks: "replace", fixed: true},
		"a bare module name": {files: readme(home + "/cmd/notes@latest").with(tree{"go.mod": "module notes\n"}),
			says: "declares its path", marks: "module"},
		"another owner": {files: readme(home + "/cmd/notes@latest").with(tree{"go.mod": "module example.com/me/notes\n"}),
			says: "declares its path", marks: "module"},
		"a major version":             {files: readme(home + "/cmd/notes@v2.0.0"), says: "v2", marks: "module"},
		"a folder with no main":       {files: readme(home + "@latest"), says: "does not contain package", marks: home, fixed: true},
		"an embedded folder":          {files: embeds("").with(tree{"ui/dist/.keep": ""})},
		"an embedded folder, ignored": {files: embeds(""), says: "no matching files", marks: "all:dist"},
		"the same behind a tag":       {files: embeds("//go:build ui\n\n")},
		"a generated package, ignored": {files: tree{"cmd/notes/gen.go": "package main\nimport _ \"" + home + "/gen\"\n"},
			says: "does not contain package", marks: `_ "` + home},
		"a file's name": {files: tree{"testdata/12:00.json": ""}, says: "malformed file path", marks: "module"},
		"a placeholder version": {files: tree{"go.mod": goMod + "require example.com/kit v0.0.0-00010101000000-000000000000\n",
			"cmd/notes/kit.go": "package main\nimport _ \"example.com/kit\"\n"}, says: "example.com/kit", marks: "require"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := notes.with(test.files)
			if said := install(t, files); (said == "") != (test.says == "") || !strings.Contains(said, test.says) {
				t.Fatalf("go says %q, want %q", said, test.says)
			}
			findings, untried := Judge(files.write(t), "cmd/notes")
			if untried != nil || len(findings) != min(len(test.says), 1) {
				t.Fatalf("got %+v and %+v", findings, untried)
			} else if findings == nil {
				return
			}
			found := findings[0]
			t.Log(found.Message)
			if marked := files[found.Span.File][found.Span.Start:found.Span.End]; !strings.HasPrefix(marked, test.marks) || (found.Fix != nil) != test.fixed {
				t.Fatalf("it marks %q, and has the fix %+v", marked, found.Fix)
			}
			if test.fixed {
				for _, r := range slices.Backward(found.Fix.Replacements) {
					files[r.File] = files[r.File][:r.Start] + r.New + files[r.File][r.End:]
				}
				if said := install(t, files); said != "" {
					t.Errorf("after the fix go says %s", said)
				}
			}
		})
	}
}

func TestNoErrorIsGuessed(t *testing.T) {
	t.Parallel()
	const tool = "go install example.com/other/cmd/lint@latest\n"
	for name, test := range map[string]struct {
		files    tree
		notTried bool
	}{
		"a private module":      {files: tree{"go.mod": "module notes\n" + replace, "README.md": tool}},
		"an image":              {files: tree{"Dockerfile": "", "README.md": tool}, notTried: true},
		"release binaries":      {files: tree{".goreleaser.yaml": ""}, notTried: true},
		"built from a clone":    {files: tree{"README.md": "go build ./cmd/notes"}, notTried: true},
		"another command":       {files: readme(home + "/cmd/curl@latest").with(tree{"cmd/curl/main.go": "package main\n", "Dockerfile": ""}), notTried: true},
		"dropped on release":    {files: readme(home + "/cmd/notes@latest").with(tree{"Makefile": "go mod edit -dropreplace example.com/kit"}), notTried: true},
		"an older major's path": {files: tree{"go.mod": "module " + home + "/v2\n", "README.md": "go install " + home + "/cmd/notes@v1.0.0"}},
	} {
		findings, untried := Judge(notes.with(tree{"go.mod": goMod + replace}).with(test.files).write(t), "cmd/notes")
		if findings != nil || (untried != nil && untried.State == audit.PackageNotTried) != test.notTried {
			t.Errorf("%s: got %+v and %+v", name, findings, untried)
		}
	}
}
