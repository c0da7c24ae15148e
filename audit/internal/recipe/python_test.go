package recipe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	pythonModule    = "from mcp.server.fastmcp import FastMCP\napp = FastMCP('n')\n"
	pythonSource    = pythonModule + "if __name__ == '__main__':\n    app.run()\n"
	pythonProject   = "[project]\nname = 'notes'\ndependencies = ['mcp>=1']\n"
	pythonScript    = "[project.scripts]\nnotes-setup = 'notes.setup:main'\nnotes = 'notes.server:app.run'\n"
	hatch           = "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n"
	venv            = "python3 -m venv .venv && .venv/bin/python -m pip install"
	pipRequirements = venv + " -r requirements.txt"
	uvFrozen        = uvBootstrap + " && uv sync --frozen --no-dev --python python3"
)

var uvRepo = repo{"pyproject.toml": pythonProject + pythonScript + hatch, "uv.lock": "", "src/notes/server.py": pythonModule}

func TestPython(t *testing.T) {
	listed := func(files repo, start string) detection {
		return detection{files: files.with(repo{"requirements.txt": "httpx\nfastmcp==2\n"}), want: []string{"server in .: " + pipRequirements + " |  | " + start}}
	}
	startedBy := func(main, start string) detection {
		return detection{want: []string{"notes in .: " + uvFrozen + " |  | " + start}, files: uvRepo.with(repo{
			"pyproject.toml": pythonProject + "scripts = {notes = 'notes.server:main'}\n" + hatch, "src/notes/server.py": "from . import a\n" + main + pythonSource,
		})}
	}
	testDetection(t, map[string]detection{
		"uv": {files: uvRepo, want: []string{"notes in .: " + uvFrozen + " |  | .venv/bin/notes"}},
		"uv, not a package": {
			files: uvRepo.with(repo{"pyproject.toml": pythonProject + pythonScript}),
			want:  []string{"notes in .: " + uvFrozen + " |  | PYTHONPATH=src .venv/bin/python -c 'from notes.server import app; app.run()'"},
		},
		"uv, with no lockfile": {
			files: repo{"pyproject.toml": pythonProject, "main.py": pythonSource},
			want:  []string{"notes in .: " + uvBootstrap + " && uv sync --no-dev --python python3 |  | .venv/bin/python main.py"},
		},
		"an extra, and a version from git": {
			files: uvRepo.with(repo{"pyproject.toml": "[project]\nname = 'notes'\noptional-dependencies = {dev = ['mcp'], mcp = ['mcp']}\n" + pythonScript +
				"[build-system]\nrequires = ['hatch-vcs']"}),
			want: []string{"notes in .: " + uvBootstrap +
				" && SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 uv sync --frozen --no-dev --python python3 --extra mcp |  | .venv/bin/notes"},
		},
		"a workspace with a library": {
			files: repo{"pyproject.toml": "[tool.uv.workspace]\nmembers = ['p/*']", "uv.lock": "",
				"p/core/pyproject.toml": pythonProject + hatch, "p/core/notes/server.py": pythonModule,
				"p/run/pyproject.toml": "[project]\nname = 'n-mcp'\ndependencies = ['Notes']\nscripts = {n = 'n:main'}\n" + hatch},
			want: []string{"n-mcp in p/run: " + uvFrozen + " |  | ../../.venv/bin/n"},
		},
		"pip": {
			files: repo{"pyproject.toml": pythonProject + pythonScript + hatch, "notes/server.py": pythonModule},
			want:  []string{"notes in .: " + venv + " -e . |  | .venv/bin/notes"},
		},
		"pip, with pinned requirements": {
			files: repo{"pyproject.toml": pythonProject + pythonScript + hatch, "requirements.txt": "mcp==1", "notes/server.py": pythonModule,
				"notes/__init__.py": "", "notes/requirements.txt": "mcp"},
			want: []string{"notes in .: " + pipRequirements + " && .venv/bin/python -m pip install -e . |  | .venv/bin/notes"},
		},
		"setup.py": {
			files: repo{"setup.py": `from setuptools import setup; setup(install_requires=["mcp"], entry_points={"console_scripts": ["n=n:app.run"]})`,
				"n.py": pythonModule},
			want: []string{"server in .: " + venv + " -e . |  | .venv/bin/n"},
		},
		"an executable that is a coroutine": startedBy("\nasync def main(): pass\n", "PYTHONPATH=src .venv/bin/python -m notes.server"),
		"the same with a decorator":         startedBy("@command(\n)\nasync def main(): pass\n", ".venv/bin/notes"),
		"a script":                          listed(repo{"a b.py": pythonSource, "client.py": "if __name__ == '__main__': pass"}, ".venv/bin/python './a b.py'"),
		"a module":                          listed(repo{"src/n/server.py": "from . import tools\n" + pythonSource}, "PYTHONPATH=src .venv/bin/python -m n.server"),
		"a package":                         listed(repo{"n/__main__.py": "from .server import app", "n/server.py": pythonModule}, ".venv/bin/python -m n"),
		"an object alone":                   listed(repo{"server.py": pythonModule}, ".venv/bin/python -c 'from server import app; app.run()'"),
		"a client, with tests":              {files: repo{"requirements.txt": "mcp", "c.py": "from mcp import ClientSession", "test_c.py": pythonSource}},
		"nothing to start": {files: repo{"py/pyproject.toml": pythonProject, "py/s.py": "from mcp.server import Server"},
			want: []string{"notes: It has no entry"}},
	})
}

func TestHowAPythonProjectIsPublished(t *testing.T) {
	const fromGit = "[tool.uv.sources]\nmcp = {git = 'https://git.test/mcp'}\n"
	manifest := func(more string) repo { return repo{"pyproject.toml": pythonProject + more} }
	for name, test := range map[string]struct {
		files        repo
		config, want string
	}{
		"plain":            {want: "notes "},
		"private":          {files: manifest("classifiers = ['Private :: Do Not Upload']\n" + pythonScript + hatch)},
		"not a package":    {files: manifest(pythonScript + hatch + "[tool.uv]\npackage = false")},
		"no build system":  {files: manifest(pythonScript), want: "notes  it has no `[build-system]`"},
		"a source":         {files: manifest(pythonScript + hatch + fromGit), want: "notes  it takes `mcp`"},
		"the same on PyPI": {files: manifest(pythonScript + hatch + fromGit).with(repo{"README.md": `"command": "uvx", "args": ["notes@latest"]`}), want: "notes "},
		"with an extra":    {files: repo{"README.md": "pip install 'notes[pdf,dev]'"}, want: "notes pdf"},
		"arguments":        {config: "servers: [{start: uv run --frozen notes --stdio}]", want: "notes--stdio "},
		"its module":       {config: "servers: [{start: .venv/bin/python -m notes.server}]", want: "notes "},
		"another module": {files: repo{"src/notes/mcp.py": pythonSource}, config: "servers: [{start: python -m notes.mcp}]",
			want: "notes  the checkout is started"},
	} {
		var got string
		if p := only(t, uvRepo.with(test.files).write(t), test.config).Package; p != nil {
			got = strings.TrimSuffix(fmt.Sprintf("%s%s %s %s%s", p.Executable, p.Arguments, p.wheels.extras, p.Doubt, p.Reason), " ")
		}
		if got != test.want && (!strings.Contains(test.want, "  ") || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyWhatNoWheelMeetsComesFromTheIndex(t *testing.T) {
	got := fromIndex(map[string]wheel{
		"notes":      {requirements: []string{"mcp>=1", "Notes_Core[pdf]>=2", `pytest; extra == "dev"`}},
		"notes-core": {requirements: []string{"notes", `pypdf; os_name == 'posix' and extra == 'pdf'`}},
	}, "notes[]")
	if diff := cmp.Diff([]string{"mcp>=1", `pypdf; os_name == 'posix' and python_version >= "0"`}, got); diff != "" {
		t.Error(diff)
	}
}
