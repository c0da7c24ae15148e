package recipe

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit/config"
)

const (
	serverSource = `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";`
	install      = "npm install --ignore-scripts && npm rebuild"
)

func manifest(keys string) string {
	return `{"dependencies":{"@modelcontextprotocol/sdk":"1"},` + keys + `}`
}

func TestFind(t *testing.T) {
	for name, test := range map[string]struct {
		files  map[string]string
		config string
		want   []string
	}{
		"a TypeScript project": {
			files: map[string]string{"package.json": manifest(`"name":"@acme/notes","bin":{"setup":"s.js","notes":"./dist/index.js"},"scripts":{"build":"tsc","start":"x"}`),
				"package-lock.json": "", "src/index.ts": serverSource, "dist/index.js": ""},
			want: []string{"notes in .: npm ci --ignore-scripts && npm rebuild | npm run build | node dist/index.js"},
		},
		"an unpacked package": {
			files: map[string]string{"package.json": "\uFEFF" + manifest(`"name":"n","bin":"dist/index.js","scripts":{"build":"tsc && shx chmod"}`), "dist/index.js": serverSource, "dist/index.d.ts": ""},
			want:  []string{"n in .: " + install + " |  | node dist/index.js"},
		},
		"committed output of a bundler": {
			files: map[string]string{"package.json": manifest(`"main":"dist/a b's.js","scripts":{"build":"esbuild src/a.js"}`), "src/a.js": serverSource, "dist/a b's.js": ""},
			want:  []string{"server in .: " + install + ` | npm run build | node './dist/a b'\''s.js'`},
		},
		"a start script": {
			files: map[string]string{"package.json": manifest(`"main":"lib.js","scripts":{"start":"tsx a.ts"}`), "a.ts": serverSource},
			want:  []string{"server in .: " + install + " |  | npm start --silent"},
		},
		"workspaces": {
			files: map[string]string{"package.json": manifest(`"workspaces":["src/*"]`), "package-lock.json": "",
				"src/a/package.json": manifest(`"name":"same"`), "src/a/index.js": serverSource,
				"src/b/package.json": manifest(`"name":"same"`), "src/b/server.js": serverSource},
			want: []string{
				"same in src/a: npm ci --include-workspace-root --ignore-scripts |  | node index.js",
				"same-2 in src/b: npm ci --include-workspace-root --ignore-scripts |  | node server.js"},
		},
		"a client, its tests and its examples": {
			files: map[string]string{"package.json": manifest(`"bin":"a.js"`), "a.js": `import "@modelcontextprotocol/sdk/client/index.js"`, "a.test.js": serverSource,
				"examples/x/package.json": manifest(`"bin":"a.js"`), "examples/x/a.js": serverSource},
		},
		"no way to start": {
			files: map[string]string{"package.json": manifest(`"name":"n"`), "a.js": serverSource},
			want:  []string{"n: Its `package.json` is not JSON"},
		},
		"another language": {
			files: map[string]string{"py/pyproject.toml": `dependencies = ["mcp>=1"]`, "py/s.py": "from mcp.server import Server"},
			want:  []string{"py: This is a Python server"},
		},
		"a config that overrides a part": {
			files:  map[string]string{"package.json": manifest(`"name":"n","bin":"a.js","scripts":{"build":"x"}`), "a.js": serverSource},
			config: `servers: [{build: "", start: node a.js --stdio}]`,
			want:   []string{"n in .: " + install + " |  | node a.js --stdio"},
		},
		"a config for any language": {
			files:  map[string]string{"srv/main.c": ""},
			config: `servers: [{path: srv, build: cc main.c, start: ./a.out}, {name: x, path: srv}, {name: y, path: gone, start: z}]`,
			want:   []string{"srv in srv:  | cc main.c | ./a.out", "x: There is no telling how to star", "y: Its `path`, `gone`, is not a fo"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, tree := t.TempDir(), fstest.MapFS{}
			for path, content := range test.files {
				tree[path] = &fstest.MapFile{Data: []byte(content)}
			}
			if err := os.CopyFS(dir, tree); err != nil {
				t.Fatal(err)
			}
			settings, err := config.Parse([]byte(test.config))
			if err != nil {
				t.Fatal(err)
			}
			servers, err := Find(dir, settings.Servers)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for i, s := range servers {
				line := fmt.Sprintf("%s in %s: %s | %s | %s", s.Name, s.Recipe.Path, s.Recipe.Install, s.Recipe.Build, s.Recipe.Start)
				if s.Unsupported != "" {
					line = s.Name + ": " + s.Unsupported
				}
				if s.Unsupported != "" && i < len(test.want) && strings.HasPrefix(line, test.want[i]) {
					line = test.want[i]
				}
				got = append(got, line)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
