package cause

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/projectfile"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
)

type tree = map[string]string

const (
	script    = nodeShebang + "\n"
	installed = "/work/installed/node_modules/"
)

// The logs are those of Node.js 20 and npm 11, cut short. Package fix has the tests that run both.
func TestCausesOfNode(t *testing.T) {
	for name, c := range map[string]struct {
		// manifest holds members of package.json, and packed the scripts of the package, of which the executable is dist/cli.js.
		manifest        string
		sources, packed tree
		versions        tree
		stage           audit.Stage
		exit, log       string
		// says is part of the message, on part of the line that it is on, and fixed part of what the fix writes.
		says, on, fixed string
	}{
		"a byte order mark": {
			sources: tree{"src/cli.ts": byteOrderMark + script}, packed: tree{"dist/cli.js": byteOrderMark + script},
			says: "byte order mark", on: "#!", fixed: "src/cli.ts:" + script,
		},
		"a development tool as the interpreter": {
			sources: tree{"src/cli.ts": "#!/usr/bin/env ts-node\nrun()\n"}, packed: tree{"dist/cli.js": "#!/usr/bin/env ts-node\n"},
			log:  "/usr/bin/env: 'ts-node': No such file or directory",
			says: "does not bring that program", on: "ts-node", fixed: script + "run()",
		},
		"an interpreter that is there": {
			packed: tree{"dist/cli.js": "#!/usr/bin/env bun\n"}, log: "TypeError: x is not a function",
			says: "It says `TypeError: x is not a function`.", on: `"bin"`,
		},
		"arguments for env": {
			sources: tree{"src/cli.ts": nodeShebang + " --no-warnings\n"}, packed: tree{"dist/cli.js": nodeShebang + " --no-warnings\n"},
			log:  "/usr/bin/env: 'node --no-warnings': No such file or directory",
			says: "has arguments", on: "#!", fixed: "env -S node --no-warnings",
		},
		"a bundle of another name": {
			manifest: `"scripts": {"build": "esbuild src/main.ts --bundle --outfile=dist/cli.js"}`,
			sources:  tree{"src/main.ts": "main()\r\n", "src/cli.ts": "other()\n"}, packed: tree{"dist/cli.js": "main()\n"},
			says: "no `#!` line", on: "main()", fixed: "src/main.ts:" + script + "main()\r\n",
		},
		"a build that drops the shebang": {
			sources: tree{"src/cli.ts": script}, packed: tree{"dist/cli.js": "run()\n"}, says: "Have the build begin it", on: `"bin"`,
		},
		"a bin that is not built": {packed: tree{"dist/index.js": script}, says: "`bin` names `dist/cli.js`", on: `"bin"`},
		"a build that git ignores": {
			sources: tree{".gitignore": "node_modules\n/dist/\n", "src/tools.ts": "x"}, packed: tree{"dist/cli.js": script + `import "./tools.js"`, "data/a.js": ""},
			says: "`dist/tools.js`, which this line keeps out", on: "/dist/", fixed: `"files": ["data", "dist"]`,
		},
		"a folder that npm ignores": {
			sources: tree{".npmignore": "*.log\ndata\n", "data/a.json": "{}"},
			log:     "Error: ENOENT: no such file or directory, open '" + installed + "shed/data/a.json'",
			says:    "Narrow the pattern", on: "data",
		},
		"data among the sources": {
			manifest: `"files": ["dist"]`, sources: tree{"src/prompts/a.md": "x"},
			log:  "Error: ENOENT: no such file or directory, open '" + installed + "shed/src/prompts/a.md'",
			says: "`files` leaves out", on: `"files"`, fixed: `["dist", "src/prompts"]`,
		},
		"a missing file that was only logged": {
			manifest: `"files": ["dist"]`, sources: tree{"notes.md": "x"},
			log:  "Error: ENOENT: no such file or directory, open '" + installed + "shed/notes.md'\nRangeError: Invalid port\n    at main (node:x:1:1)",
			says: "It says `RangeError: Invalid port`.", on: `"bin"`,
		},
		"a file of the working folder": {
			sources: tree{"src/cli.ts": script + "\nreadFileSync(cwd)\n"},
			log: "Error: ENOENT: no such file or directory, open '/tmp/package.json'\n    at Object.openSync (node:fs:573:18)\n" +
				"    at readFileSync (node:fs:452:35)\n    at file://" + installed + "shed/dist/cli.js:2:24",
			says: "`package.json` in the working folder", on: "readFileSync(cwd)",
		},
		"two development dependencies, and one that the SDK brings": {
			manifest: `"devDependencies": {"a": "^1", "b": "^2", "zod": "^3"}`, versions: tree{"zod": "3.0.0"},
			packed: tree{"dist/cli.js": script + "import a from 'a'\nimport {\n  z\n} from 'zod'\nconst b = require('b/c')\nimport 'events'\n"},
			says:   "It needs `b`", on: `"a"`, fixed: `{ "zod": "^3"},` + "\n" + `"dependencies": { "a": "^1", "b": "^2" }`,
		},
		"an example in a template": {
			manifest: `"devDependencies": {"react": "^1"}`, versions: tree{"zod": "3.0.0"},
			packed: tree{"dist/cli.js": script + "const help = `\nimport React from 'react'\n`"}, log: "no luck",
			says: "It says `no luck`.", on: `"bin"`,
		},
		"a dependency that is not declared": {
			manifest: `"dependencies": {"a": "1"}`,
			sources:  tree{"package-lock.json": `"node_modules/x/node_modules/b": {"version": "1.0.0"}, "node_modules/b": {"version": "2.1.0"}`},
			log:      "Error: Cannot find module 'b'\nRequire stack:\n- " + installed + "shed/dist/cli.js",
			says:     "not in `dependencies`", on: `"dependencies"`, fixed: `"b": "^2.1.0"`,
		},
		"a library that a framework lets float": {
			manifest: `"dependencies": {"fastmcp": "1.0.0"}`, sources: tree{"pnpm-lock.yaml": "packages:\n  '@modelcontextprotocol/sdk@1.21.2':\n"},
			versions: tree{"@modelcontextprotocol/sdk": "1.22.0"},
			log:      "Error: Server does not support completions\n    at Server.assert (file://" + installed + "@modelcontextprotocol/sdk/dist/index.js:134:27)",
			says:     "`1.22.0` through another dependency", on: `"dependencies"`, fixed: `"@modelcontextprotocol/sdk": "~1.21.2"`,
		},
		"a newer library that the error does not name": {
			manifest: `"dependencies": {"a": "*"}`, sources: tree{"package-lock.json": `"node_modules/a": {"version": "1.0.0"}`}, versions: tree{"a": "2.0.0"},
			log: "Error: no config", says: "It says `Error: no config`.", on: `"bin"`,
		},
		"a main check over two lines": {
			sources: tree{"src/cli.ts": script + "// process.argv[1]\nconst isMain =\n  process.argv[1] &&\n  import.meta.url === url(process.argv[1]);\n"},
			exit:    "0", says: "through a link", on: "process.argv[1] &&", fixed: "  startedFile &&\n  import.meta.url === url(startedFile);",
		},
		"a main check that is not reached": {
			sources: tree{"src/cli.ts": script + "if (import.meta.url === process.argv[1]) main()\n"}, log: "Error: no config",
			says: "It says `Error: no config`.", on: `"bin"`,
		},
		"a workspace range": {
			manifest: `"dependencies": {"core": "workspace:*"}`, stage: audit.StageInstall,
			log:  "npm error code EUNSUPPORTEDPROTOCOL\nnpm error Unsupported URL Type \"workspace:\": workspace:*",
			says: "nothing outside the checkout", on: "workspace:*",
		},
		"a folder as a dependency": {
			manifest: `"dependencies": {"core": "file:../core"}`, log: "Error: Cannot find module 'core'\nRequire stack:\n- " + installed + "shed/dist/cli.js",
			says: "nothing outside the checkout", on: "file:",
		},
		"an unpublished dependency": {
			manifest: `"dependencies": {"@shed/core": "1.0.0"}`, stage: audit.StageInstall,
			log: "npm error code E404\nnpm error 404  The requested resource '@shed/core@1.0.0' could not be found", says: "The registry has no", on: "@shed/core",
		},
		"a postinstall with a development tool": {
			manifest: `"scripts": {"postinstall": "husky install"}`, stage: audit.StageInstall,
			log: "npm error command sh -c husky install\nnpm error sh: 1: husky: not found", says: "runs `husky`", on: "postinstall",
		},
		"a postinstall that is not packed": {
			manifest: `"files": ["dist"], "scripts": {"postinstall": "node scripts/a.js"}`, sources: tree{"scripts/a.js": "x"}, stage: audit.StageInstall,
			log:  "npm error command sh -c node scripts/a.js\nnpm error Error: Cannot find module '" + installed + "shed/scripts/a.js'",
			says: "`files` leaves out", on: `"files"`, fixed: `["dist", "scripts/a.js"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sources := tree{"package.json": "{\n\"bin\": \"dist/cli.js\"" + strings.TrimSuffix(",\n"+c.manifest, ",\n") + "\n}\n"}
			maps.Copy(sources, c.sources)
			root := writeTree(t, sources)
			if c.packed == nil {
				c.packed = tree{"dist/cli.js": script}
			}
			p := &audit.Package{
				Registry: audit.RegistryNPM, Name: "shed", Manifest: "package.json", Entry: "./dist/cli.js", State: audit.PackageFailed,
				Failure: &audit.Failure{Stage: cmp.Or(c.stage, audit.StageStart), Message: "It ended (exit status " + cmp.Or(c.exit, "1") + ").", Log: c.log},
				Files:   slices.Sorted(maps.Keys(c.packed)), Clues: audit.Clues{Imports: map[string][]string{}, Installed: c.versions},
			}
			p.FirstLine, _, _ = strings.Cut(c.packed["dist/cli.js"], "\n")
			for name, code := range c.packed {
				p.Imports[name] = recipe.NodeImports(code)
			}

			found := Findings(root, &audit.Snapshot{Package: p})
			if len(found) != 1 || !strings.Contains(found[0].Message, c.says) {
				t.Fatalf("want one finding that says %q: %+v", c.says, found)
			}
			if before, after := projectfile.Read(root, found[0].Span.File).LineAround(found[0].Span.Start); !strings.Contains(before+after, c.on) {
				t.Errorf("it is on %q, want %q", before+after, c.on)
			}
			fixed := ""
			if fix := found[0].Fix; fix != nil {
				r := fix.Replacements[0]
				fixed = r.File + ":" + sources[r.File][:r.Start] + r.New + sources[r.File][r.End:]
			}
			if !strings.Contains(fixed, c.fixed) || c.fixed == "" && fixed != "" {
				t.Errorf("the fix gives %q, want %q", fixed, c.fixed)
			}
		})
	}
}

func writeTree(t *testing.T, sources tree) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range sources {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestCausesOfAnotherListing(t *testing.T) {
	root := writeTree(t, tree{
		"package.json": `{"files": [], "dependencies": {"zod": "*", "ms": "*"}}`, "cli.js": script, "tools/seek.js": "name = 'seek'",
		"package-lock.json": `"node_modules/zod": {"version": "3.25.0"}, "node_modules/ms": {"version": "1.0.0"}`,
	})
	catalog := func(tools string) *audit.MaskedCatalog {
		parsed, err := audit.ParseCatalog([]byte(`{"tools":[` + tools + `]}`))
		if err != nil {
			t.Fatal(err)
		}
		return parsed.Mask()
	}
	const find, seek = `{"name":"find","inputSchema":{"properties":{"q":{}}}}`, `{"name":"seek"}`
	for listed, want := range map[string]string{
		find: "Add `tools` to `files`",
		`{"name":"find","inputSchema":{}},` + seek: "Hold `zod` to `^3.25.0`",
	} {
		found := Findings(root, &audit.Snapshot{Catalog: catalog(find + "," + seek), Package: &audit.Package{
			Registry: audit.RegistryNPM, Manifest: "package.json", Entry: "cli.js", State: audit.PackageWorks, Files: []string{"cli.js"},
			Catalog: catalog(listed), Clues: audit.Clues{Installed: tree{"zod": "4.1.0", "ms": "2.0.0"}},
		}})
		if len(found) != 1 || found[0].Rule != audit.RulePackageDiffers || found[0].Fix == nil || found[0].Fix.Title != want {
			t.Errorf("want the fix %q: %+v", want, found)
		}
	}
}

func TestASchemaLibraryThatIsImportedButNotDeclaredIsNamedFirst(t *testing.T) {
	root := writeTree(t, tree{
		"package.json": `{"dependencies": {"@modelcontextprotocol/sdk": "^1.6.1"}}`, "cli.js": script,
		"package-lock.json": `"node_modules/zod": {"version": "3.24.2"}, "node_modules/@modelcontextprotocol/sdk": {"version": "1.7.0"}`,
	})
	checkout, err := audit.ParseCatalog([]byte(`{"tools":[{"name":"find","inputSchema":{"properties":{"q":{}}}}]}`))
	listed, other := audit.ParseCatalog([]byte(`{"tools":[{"name":"find","inputSchema":{}}]}`))
	if err := errors.Join(err, other); err != nil {
		t.Fatal(err)
	}
	found := Findings(root, &audit.Snapshot{Catalog: checkout.Mask(), Package: &audit.Package{
		Registry: audit.RegistryNPM, Manifest: "package.json", Entry: "cli.js", State: audit.PackageWorks, Files: []string{"cli.js"}, Catalog: listed.Mask(),
		Clues: audit.Clues{Installed: tree{"zod": "4.1.0", "@modelcontextprotocol/sdk": "1.25.0"}, Imports: map[string][]string{"cli.js": {"zod"}}},
	}})
	if len(found) != 1 || found[0].Fix == nil || !strings.HasPrefix(found[0].Fix.Title, "Hold `zod` to `^3.24.2`") {
		t.Errorf("want a fix that holds zod first: %+v", found)
	}
}

func TestANewVersionOrToolMendsNoPackage(t *testing.T) {
	p := &audit.Package{Registry: audit.RegistryNPM, Manifest: "package.json", Entry: "dist/cli.js"}
	base := writeTree(t, tree{"package.json": "{\n\"version\": \"1\"\n}", "src/cli.ts": "run()\n"})
	for source, want := range map[string]bool{"addTool()\nrun()\n": false, script + "run()\n": true} {
		if MayMend(writeTree(t, tree{"package.json": "{\n\"version\": \"2\"\n}", "src/cli.ts": source}), base, p) != want {
			t.Errorf("%q: want %t", source, want)
		}
	}
}
