package cause

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcp-referee/mcp-referee/audit"
)

// The forms that differ only in how a file is read or edited. Package fix installs one of each kind.
func TestCausesOfAWheel(t *testing.T) {
	const (
		frame = "Traceback (most recent call last):\n  File \"/w/.venv/lib/python3.12/site-packages/n/server.py\", line 1, in <module>\n"
		hatch = "[build-system]\nbuild-backend = \"hatchling.build\"\n"
		lock  = "[[package]]\nname = \"mcp\"\nversion = \"1.9.4\"\nsource = { registry = \"x\" }\n\n" +
			"name = \"pyyaml\"\nversion = \"6.0\"\nsource = { registry = \"x\" }\n"
	)
	lacks := func(module string) string { return frame + "ModuleNotFoundError: No module named '" + module + "'" }
	for name, c := range map[string]struct {
		manifest, entry, log string
		more                 map[string]string
		// says is a part of the message, and fixed a part of the manifest after the fix, if there is one.
		says, fixed string
	}{
		"an extra, with comments and CRLF": {
			manifest: "[project]\r\ndependencies = [\r\n  'mcp',  # [sdk]\r\n]\r\n[project.optional-dependencies]\r\nall = [\r\n  'PyYAML>=6',\r\n  'b',\r\n]\r\n",
			log:      lacks("yaml"), says: "only in `all`", fixed: "  'mcp',  # [sdk]\r\n  'PyYAML>=6',\r\n]\r\n[project.optional-dependencies]\r\nall = [\r\n  'b',\r\n]",
		},
		"undeclared": {manifest: "[project]\ndependencies = ['mcp']", log: lacks("yaml"), says: "imports `yaml`", fixed: `['mcp', "pyyaml>=6.0"]`},
		"a range with an extra and a marker": {
			manifest: "[project]\ndependencies = [\"mcp[cli] >=1.2,<9; os_name != 'nt'\"]", log: lacks("mcp.server.fastmcp"),
			says: "has `1.9.4`", fixed: `"mcp[cli] >=1.2,<2; os_name`,
		},
		"a dependency's dependency": {manifest: "[project]\ndependencies = ['kit']", log: lacks("mcp.server.fastmcp"), says: "below `2`", fixed: `['kit', "mcp<2"]`},
		"modules beside the package": {
			manifest: "[tool.setuptools]\npy-modules = []", log: lacks("util"),
			more: map[string]string{"src/util.py": "import base", "src/base.py": "", "src/other.py": ""},
			says: "`src/util.py`", fixed: `["util", "base"]`,
		},
		"a search that stops at the top": {
			manifest: "[tool.setuptools.packages.find]\ninclude = ['n']", log: lacks("n.api"), more: map[string]string{"src/n/api/a.py": ""},
			says: "`src/n/api/a.py`", fixed: `['n', "n*"]`,
		},
		"hatch's include": {
			manifest: hatch + "[tool.hatch.build]\ninclude = ['src/**/*.py']",
			log:      frame + "FileNotFoundError: [Errno 2] No such file or directory: '/w/site-packages/n/a.md'",
			more:     map[string]string{"src/n/a.md": "a"}, says: "`src/n/a.md`", fixed: `'src/**/*.py', "src/n"]`,
		},
		"hatch and .gitignore": {
			manifest: hatch, log: lacks("n.lib"), more: map[string]string{"src/n/lib/__init__.py": "", ".gitignore": "# a\nlib/\n"},
			says: "`.gitignore`", fixed: "\n[tool.hatch.build]\nartifacts = [\"src/n/lib/*.py\"]\n",
		},
		"a file above the package": {
			manifest: hatch, log: frame + "FileNotFoundError: [Errno 2] No such file or directory: '/w/.venv/lib/python3.12/pyproject.toml'",
			says: "reads `pyproject.toml`",
		},
		"an import through src": {manifest: hatch, log: lacks("src"), says: "only in the checkout"},
		"an entry point through src": {
			manifest: "[project.scripts]\nn = 'src.n.server:main'", entry: "src.n.server:main", log: "ModuleNotFoundError: No module named 'src'",
			says: "a module that the wheel does not have", fixed: "n = 'n.server:main'",
		},
		"anything else": {manifest: hatch, log: frame + "KeyError: 'HOME'", says: "It says `KeyError"},
	} {
		tree, root := fstest.MapFS{}, t.TempDir()
		usual := map[string]string{"pyproject.toml": c.manifest, "uv.lock": lock, "src/n/__init__.py": "", "src/n/server.py": "def main():\n"}
		for _, files := range []map[string]string{c.more, usual} {
			for file, content := range files {
				tree[file] = &fstest.MapFile{Data: []byte(content)}
			}
		}
		if err := os.CopyFS(root, tree); err != nil {
			t.Fatal(err)
		}
		found := Findings(root, &audit.Snapshot{Package: &audit.Package{
			Registry: audit.RegistryPyPI, Manifest: "pyproject.toml", Entry: cmp.Or(c.entry, "n.server:main"), Files: []string{"n/__init__.py", "n/server.py"},
			Resolved: map[string]string{"mcp": "2.0.0"}, Failure: &audit.Failure{Stage: audit.StageStart, Log: c.log},
		}})[0]
		fixed := c.manifest
		if found.Fix != nil {
			for _, r := range slices.SortedFunc(slices.Values(found.Fix.Replacements), func(a, b audit.Replacement) int { return b.Start - a.Start }) {
				fixed = fixed[:r.Start] + r.New + fixed[r.End:]
			}
		}
		if !strings.Contains(found.Message, c.says) || !strings.Contains(fixed, c.fixed) || (found.Fix != nil) != (c.fixed != "") {
			t.Errorf("%s: %s\n%q", name, found.Message, fixed)
		}
	}
}
