package recipe

import "testing"

const (
	goMod        = "module example.com/notes/v2\n\ngo 1.25.3\n\nrequire github.com/modelcontextprotocol/go-sdk v1.0.0\n"
	importsSDK   = "\nimport \"github.com/modelcontextprotocol/go-sdk/mcp\"\n"
	goServerMain = "package main" + importsSDK + "func main() { mcp.NewServer(nil, nil).Run(nil, &mcp.StdioTransport{}) }"
	goClientMain = "package main" + importsSDK + "func main() { mcp.NewClient(nil, nil) }"
	goLibrary    = "package serve" + importsSDK + "var S = mcp.NewServer(nil, nil)"
)

func goRecipe(target string) string {
	return "GOTOOLCHAIN=auto go mod download | GOTOOLCHAIN=auto go build -o ./mcp-server.bin " + target + " | ./mcp-server.bin"
}

func TestGo(t *testing.T) {
	module := repo{"go.mod": goMod, "go.sum": ""}
	const importsLibrary = "package main\nimport _ \"example.com/notes/v2/internal/serve\"\nfunc main() {}"
	testDetection(t, map[string]detection{
		"at the root": {files: goRepo, want: []string{"notes in .: " + goRecipe(".")}},
		"by what it imports": {
			files: module.with(repo{"cmd/notes/main.go": goClientMain, "cmd/daemon/main.go": importsLibrary, "internal/serve/s.go": goLibrary,
				"examples/notes-mcp/main.go": goServerMain, "gen.go": "//go:build ignore\n\n" + goServerMain}),
			want: []string{"notes in .: " + goRecipe("./cmd/daemon")},
		},
		"by its name": {
			files: module.with(repo{"cmd/gen/main.go": importsLibrary, "cmd/notes/main.go": importsLibrary, "internal/serve/s.go": goLibrary}),
			want:  []string{"notes in .: " + goRecipe("./cmd/notes")},
		},
		"on stdio": {
			files: module.with(repo{"cmd/notes/main.go": importsLibrary, "cmd/local one/main.go": goServerMain, "internal/serve/s.go": goLibrary}),
			want:  []string{"notes in .: " + goRecipe("'./cmd/local one'")},
		},
		"a client":        {files: module.with(repo{"main.go": goClientMain, "main_test.go": goServerMain})},
		"a library alone": {files: module.with(repo{"s.go": goLibrary}), want: []string{"notes: It has no `main` package"}},
		"a library beside a server": {
			files: goRepo.with(repo{"kit/go.mod": "module kit\nrequire github.com/modelcontextprotocol/go-sdk v1.0.0", "kit/s.go": goLibrary}),
			want:  []string{"notes in .: " + goRecipe(".")},
		},
	})
}

func TestCompilerCacheIsOnlyForTheDetectedBuild(t *testing.T) {
	dir := goRepo.write(t)
	for settings, want := range map[string]string{
		``:                                   ".cache/go-build",
		`servers: [{env: {NOTES_TOKEN: x}}]`: ".cache/go-build",
		`servers: [{start: ./mcp-server.bin stdio}]`: ".cache/go-build",
		`servers: [{env: {GOFLAGS: -toolexec=./x}}]`: "",
		`servers: [{install: make}]`:                 "",
		`servers: [{build: make}]`:                   "",
	} {
		if got := only(t, dir, settings).CompilerCache; got != want {
			t.Errorf("got %q, want %q, with %s", got, want, settings)
		}
	}
}
