package fix

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// shedServer needs no SDK, so that each install is quick.
const shedServer = `import { createInterface } from "node:readline";
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "shed", version: "1" } },
  "tools/list": { tools: [{ name: "count_seeds", description: "Counts the seed packets in the shed.", inputSchema: { type: "object" } }] },
  ping: {},
};
export const main = () => createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    const { id, method } = JSON.parse(line);
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "unknown" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  } catch {}
});
`

func TestAPackageStartsWithItsFix(t *testing.T) {
	t.Parallel()
	sandboxtest.NeedNPM(t)
	const shebang, start = "#!/usr/bin/env node\n", "import { main } from \"./lib/server.js\";\n"
	for name, c := range map[string]struct {
		// locked is the manifest's part when the lockfile is made, if there is one.
		cli, files, manifest, locked string
		// rule is that of the one finding, which is in the file and says each of the phrases.
		rule, file string
		says       []string
		withheld   string
	}{
		"sound": {cli: shebang + start + "main();\n"},
		"three faults at once": {
			cli: start + "import \"ms\";\nmain();\n", files: `"cli.js"`, manifest: `"devDependencies": {"ms": "^2.1.3"}`, locked: `"devDependencies": {"ms": "^2.1.3"}`,
			rule: audit.RulePackageBroken, file: "cli.js", says: []string{"no `#!` line", "Add `lib` to `files`", "`ms`, which is only in `devDependencies`"},
		},
		"a range that the lockfile hides": {
			cli: shebang + start + "import \"uuid/v4.js\";\nmain();\n", manifest: `"dependencies": {"uuid": ">=3.4.0"}`, locked: `"dependencies": {"uuid": "3.4.0"}`,
			rule: audit.RulePackageBroken, file: "package.json", says: []string{"Hold `uuid` to `^3.4.0`"},
		},
		"a main check": {
			cli:  shebang + start + "if (import.meta.url === `file://${process.argv[1]}`) main();\n",
			rule: audit.RulePackageBroken, file: "cli.js", says: []string{"through a link"},
		},
		"a fault that hides another": {
			cli:  start + "if (import.meta.url === `file://${process.argv[1]}`) main();\n",
			rule: audit.RulePackageBroken, file: "cli.js", says: []string{"no `#!` line"}, withheld: "through a link",
		},
		"a write to the working folder": {
			cli:  shebang + start + "import { mkdirSync } from \"node:fs\";\nmkdirSync(\".shed\", { recursive: true });\nmain();\n",
			rule: audit.RulePackageWritableFolder, file: "cli.js", says: []string{"mkdir"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runner, dir := sandboxtest.Runner(t), filepath.Join(t.TempDir(), "shed")
			write := func(name, content string) {
				if err := errors.Join(os.MkdirAll(filepath.Join(dir, "lib"), 0o755), os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)); err != nil {
					t.Fatal(err)
				}
			}
			manifest := func(part string) string {
				return `{"name": "shed-mcp", "version": "1.0.0", "type": "module", "bin": "cli.js", "files": [` + cmp.Or(c.files, `"lib"`) + "],\n" +
					`"peerDependencies": {"@modelcontextprotocol/sdk": "*"}, "peerDependenciesMeta": {"@modelcontextprotocol/sdk": {"optional": true}}` +
					strings.TrimSuffix(",\n"+part, ",\n") + "}\n"
			}
			write("cli.js", c.cli)
			write("lib/server.js", shedServer+`// As with "@modelcontextprotocol/sdk/server/stdio.js".`)
			if c.locked != "" {
				write("package.json", manifest(c.locked))
				if output, err := exec.CommandContext(t.Context(), "npm", "install", "--package-lock-only", "--no-audit", "--prefix", dir).CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
			}
			write("package.json", manifest(c.manifest))

			result, err := scan.Scanner{}.Checkout(t.Context(), runner, scan.Trees{Head: dir})
			if err != nil {
				t.Fatal(err)
			}
			server := result.Report.Servers[0]
			found := lists.Filter(server.Findings, audit.Finding.IsOfInstalledRun)
			if server.Package == nil || server.Package.State == audit.PackageNotTried || len(found) != min(1, len(c.rule)) {
				t.Fatalf("failure %+v, package %+v, findings %+v", server.Failure, server.Package, found)
			} else if c.rule == "" {
				return
			}
			unsaid := func(phrase string) bool { return !strings.Contains(found[0].Message, phrase) }
			if f := found[0]; f.Rule != c.rule || f.Location.File != c.file || f.Location.Precision != audit.PrecisionExact || slices.ContainsFunc(c.says, unsaid) {
				t.Fatalf("%s at %+v: %s", f.Rule, f.Location, f.Message)
			} else if c.rule != audit.RulePackageBroken {
				return
			}

			plan, err := Plan{result}.Try(t.Context(), runner, audit.Finding.IsOfInstalledRun)
			if err != nil {
				t.Fatal(err)
			}
			trial, edits := plan.Report.Servers[0].Trial, plan.Edits(audit.Finding.IsOfInstalledRun)
			if c.withheld == "" && (trial.Proven != 1 || edits == nil) || c.withheld != "" && (edits != nil || !strings.Contains(trial.Withheld[0].Reason, c.withheld)) {
				t.Errorf("trial %+v, edits %+v", trial, edits)
			}
		})
	}
}
