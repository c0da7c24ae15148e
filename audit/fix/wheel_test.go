package fix

import (
	"archive/zip"
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/cache"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/sdktest"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

const (
	// cellarServer needs no SDK, so that each install is quick.
	cellarServer = `import json, sys
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "cellar", "version": "1"}},
    "tools/list": {"tools": [{"name": "count_jars", "description": "Counts the jars in the cellar.", "inputSchema": {"type": "object"}}]},
    "ping": {},
}

def main():  # As FastMCP("cellar") would.
    for line in sys.stdin:
        try:
            asked = json.loads(line)
            known = asked["method"] in RESULTS
            answer = {"result": RESULTS[asked["method"]]} if known else {"error": {"code": -32601, "message": "unknown"}}
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
        except (ValueError, KeyError, TypeError):
            pass

if __name__ == "__main__":
    main()
`
	cellarProject = `[project]
name = "cellar"
version = "1.0.0"
keywords = ["mcp"]
requires-python = ">=3.12"
dependencies = []

[project.scripts]
cellar = "cellar.server:main"
`
	hatchling  = "\n[build-system]\nrequires = [\"hatchling\"]\nbuild-backend = \"hatchling.build\"\n"
	setuptools = "\n[build-system]\nrequires = [\"setuptools\"]\nbuild-backend = \"setuptools.build_meta\"\n"
	// withUV makes the recipe use uv, which a lockfile does too.
	withUV = "\n[tool.uv]\n"
)

type tree map[string]string

func (files tree) writeTo(t *testing.T, dir string) {
	t.Helper()
	all := fstest.MapFS{}
	for name, content := range files {
		all[name] = &fstest.MapFile{Data: []byte(content)}
		_ = os.Remove(filepath.Join(dir, name))
	}
	if err := os.CopyFS(dir, all); err != nil {
		t.Fatal(err)
	}
}

// cellar is a project whose server begins with some lines.
func cellar(manifest, lines string, more tree) tree {
	files := tree{"pyproject.toml": manifest, "cellar/__init__.py": "", "cellar/server.py": lines + cellarServer}
	maps.Copy(files, more)
	return files
}

func needing(requirements string) string {
	return strings.Replace(cellarProject, "dependencies = []", "dependencies = ["+requirements+"]", 1)
}

func mustRun(t *testing.T, dir string, words ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", words, err, output)
	}
}

// serveIndex has the SDK, two back ends, and a library jars whose second version lacks a module of its first. It counts its requests.
func serveIndex(t *testing.T) *atomic.Int64 {
	t.Helper()
	t.Setenv("PATH", filepath.Dir(sdktest.Python(t))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	wheels := t.TempDir()
	mustRun(t, ".", "python3", "../scan/testdata/ecosystems/repack.py", wheels, "mcp", "hatchling", "editables", "setuptools")
	for version, module := range map[string]string{"1.0.0": "lids", "2.0.0": "corks"} {
		var content bytes.Buffer
		wheel, info := zip.NewWriter(&content), "jars-"+version+".dist-info/"
		for name, body := range (tree{"jars/__init__.py": "", "jars/" + module + ".py": "", info + "RECORD": "",
			info + "METADATA": "Metadata-Version: 2.1\nName: jars\nVersion: " + version + "\n", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"}) {
			entry, _ := wheel.Create(name)
			_, _ = entry.Write([]byte(body))
		}
		_ = wheel.Close()
		tree{"jars/jars-" + version + "-py3-none-any.whl": content.String()}.writeTo(t, wheels)
	}
	var requests atomic.Int64
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(wheels)).ServeHTTP(w, r)
	}))
	t.Cleanup(index.Close)
	t.Setenv("PIP_INDEX_URL", index.URL)
	return &requests
}

// auditWheel gives the findings of the installed run, which must have been made.
func auditWheel(t *testing.T, scanner scan.Scanner, dir string) (*scan.Result, []audit.Finding) {
	t.Helper()
	result, err := scanner.Checkout(t.Context(), sandboxtest.Runner(t), scan.Trees{Head: dir})
	if err != nil {
		t.Fatal(err)
	}
	server := result.Report.Servers[0]
	if server.Package == nil || server.Package.State == audit.PackageNotTried {
		t.Fatalf("failure %+v, package %+v", server.Failure, server.Package)
	}
	return result, lists.Filter(server.Findings, audit.Finding.IsOfInstalledRun)
}

func TestAWheelStartsWithItsFix(t *testing.T) {
	requests := serveIndex(t)
	const sdkServer = "from mcp.server.fastmcp import FastMCP\nimport shelf, jars\napp = FastMCP('cellar')\napp.tool('count_jars')(lambda: 0)\nmain = app.run\n"

	t.Run("a second push asks the index for nothing", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "cellar")
		kept, err := cache.Open(t.TempDir(), 1<<30)
		if err != nil {
			t.Fatal(err)
		}
		for _, lines := range []string{"import jars\n", "import jars.corks\n"} {
			cellar(needing(`"jars"`)+hatchling+withUV, lines, nil).writeTo(t, dir)
			requests.Store(0)
			if _, found := auditWheel(t, scan.Scanner{Cache: kept}, dir); found != nil {
				t.Fatal(found[0].Message)
			}
		}
		if requests.Load() != 0 {
			t.Errorf("it made %d requests", requests.Load())
		}
	})

	for name, c := range map[string]struct {
		files tree
		// locks has uv lock the first version of jars.
		locks bool
		// marks is the text that the one finding is on, and edit is a part of its fix. Without one it is the warning.
		marks, edit string
	}{
		"sound with the SDK and a sibling's extra": {locks: true, files: cellar(needing(`"mcp", "shelf[glass]"`)+hatchling+
			"[tool.uv.workspace]\nmembers = ['shelf']\n[tool.uv.sources]\nshelf = {workspace = true}\n", "", tree{
			"cellar/server.py": sdkServer, "shelf/shelf/__init__.py": "",
			"shelf/pyproject.toml": "[project]\nname = 'shelf'\nversion = '0.1'\noptional-dependencies = {glass = ['jars']}\n" + hatchling,
		})},
		"a subpackage with pip": {
			files: cellar(cellarProject+setuptools+"[tool.setuptools]\npackages = [\"cellar\"]\n", "import cellar.racks.oak\n",
				tree{"cellar/racks/__init__.py": "", "cellar/racks/oak/__init__.py": ""}),
			marks: "packages", edit: `packages = ["cellar", "cellar.racks", "cellar.racks.oak"]`,
		},
		"a data file": {
			files: cellar(cellarProject+setuptools+withUV, "open(__file__.replace('server.py', 'data/jars.json'))\n", tree{"cellar/data/jars.json": "{}"}),
			marks: "[build-system]", edit: `cellar = ["data/*.json"]`,
		},
		"a module that the sdist lacks": {
			files: cellar(cellarProject+hatchling+withUV+"[tool.hatch.build.targets.sdist]\nexclude = [\"docs\", \"test*\"]\n", "from cellar import testimony\n",
				tree{"cellar/testimony.py": ""}),
			marks: `"test*"`, edit: `exclude = ["docs"]`,
		},
		"a range that the lockfile hides": {
			locks: true, files: cellar(needing(`"jars>=1"`)+hatchling, "import jars.lids\n", nil), marks: `"jars>=1"`, edit: `["jars>=1,<2"]`,
		},
		"a development dependency": {
			locks: true, marks: `"jars"`, edit: `dependencies = ["jars"]`,
			files: cellar(cellarProject+hatchling+"[dependency-groups]\ndev = [\n  \"jars\",\n]\n", "import jars\n",
				tree{".github/mcp-referee.yml": "servers: [{install: uv sync --frozen --python python3}]"}),
		},
		"an entry point": {
			files: cellar(strings.Replace(cellarProject, ":main", ":start", 1)+hatchling+withUV, "", nil), marks: "cellar.server:start", edit: `"cellar.server:main"`,
		},
		"a coroutine": {
			files: cellar(cellarProject+hatchling+withUV, "", tree{"cellar/server.py": "import asyncio\n" +
				strings.NewReplacer("def main", "async def main", "    main()", "    asyncio.run(main())").Replace(cellarServer)}),
			marks: "async def main", edit: "async def main_async()",
		},
		"a write to the working folder": {files: cellar(cellarProject+hatchling+withUV, "open('cellar.log', 'a')\n", nil), marks: "open('cellar.log', 'a')"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "cellar")
			if c.files.writeTo(t, dir); c.locks {
				mustRun(t, dir, "uv", "lock", "--no-cache", "--python", "python3", "--default-index", os.Getenv("PIP_INDEX_URL"), "--upgrade-package", "jars==1.0.0")
			}
			result, found := auditWheel(t, scan.Scanner{}, dir)
			if len(found) != min(1, len(c.marks)) {
				t.Fatalf("findings %+v, failure %+v", found, result.Report.Servers[0].Package.Failure)
			} else if found == nil {
				return
			}
			f := found[0]
			t.Log(f.Message)
			if f.Excerpt == nil || f.Excerpt.Marked != c.marks || (f.Rule == audit.RulePackageBroken) != (c.edit != "") {
				t.Fatalf("%s on %+v, failure %+v", f.Rule, f.Excerpt, result.Report.Servers[0].Package.Failure)
			} else if c.edit == "" {
				return
			}
			plan, err := Plan{result}.Try(t.Context(), sandboxtest.Runner(t), audit.Finding.IsOfInstalledRun)
			if err != nil {
				t.Fatal(err)
			}
			edited := strings.Join(lists.Map(plan.Edits(audit.Finding.IsOfInstalledRun), func(e audit.Edit) string { return e.New }), "")
			if trial := plan.Report.Servers[0].Trial; trial == nil || trial.Proven != 1 || !strings.Contains(edited, c.edit) {
				t.Errorf("trial %+v, edits %q", trial, edited)
			}
		})
	}
}
