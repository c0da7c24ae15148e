package recipe

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHowANodePackageIsPublished(t *testing.T) {
	const workflow = ".github/workflows/release.yml"
	pnpmLock := repo{"pnpm-lock.yaml": "lockfileVersion: '9.0'"}
	for name, test := range map[string]struct {
		members, settings string
		files             repo
		want              string
	}{
		"plain":             {want: "shed-mcp: npm pack"},
		"private":           {members: `"private": true`, want: "none"},
		"turned off":        {settings: "package: false", want: "none"},
		"no executable":     {members: `"bin": {}`, settings: "start: node cli.js", want: "none"},
		"no version":        {members: `"version": ""`, want: "not tried: its `package.json` lacks"},
		"a template's name": {members: `"name": "my-mcp-server"`, want: "not tried: its name"},
		"a name npm denies": {members: `"name": "Shed MCP"`, want: "not tried: its name"},
		"several bins":      {members: `"bin": {"setup": "setup.js", "shed": "cli.js", "shed-mcp": "./cli.js"}`, want: "shed-mcp: npm pack"},
		"a configured bin":  {members: `"bin": {"shed-mcp": "x.js", "other": "cli.js"}`, settings: "start: node ./cli.js --ro", want: "other --ro: npm pack"},
		"a start script":    {members: `"scripts": {"start": "node cli.js stdio"}`, settings: "start: npm start", want: "shed-mcp stdio: npm pack"},
		"another start":     {settings: "start: node http.js", want: "not tried: the checkout is started"},
		"a Dockerfile":      {settings: "dockerfile: Dockerfile", files: repo{"Dockerfile": "FROM node\nCOPY . ."}, want: "not tried: the server is built"},
		"a download": {members: `"scripts": {"postinstall": "node get.js"}`, files: repo{"get.js": "fetch(`${repo}/releases/download/v1`)"},
			want: "not tried: it gets a binary"},
		"platform packages": {members: `"optionalDependencies": {"shed-mcp-linux-x64": "1"}`, want: "not tried: it gets a binary"},
		"no sources":        {members: `"scripts": {"build": "tsc", "prepare": "npm run build"}`, want: "not tried: it has the output"},
		"a private scope": {members: `"dependencies": {"@acme/a": "1"}`, files: repo{".npmrc": "@acme:registry=https://npm.example"},
			want: "not tried: its dependencies"},
		"another folder":      {files: repo{workflow: "- run: cd dist && npm publish"}, want: "not tried: its release publishes"},
		"a folder to publish": {members: `"scripts": {"release": "npm publish ./build"}`, want: "not tried: its release publishes"},
		"copied files":        {files: repo{workflow: "- run: cp -r ../ui assets\n- run: npm publish"}, want: "in doubt"},
		"copied docs":         {files: repo{workflow: "- run: cp ../README.md .\n- run: npm run build\n- run: npm publish --tag next"}, want: "shed-mcp: npm pack"},
		"pnpm":                {files: pnpmLock.with(repo{workflow: "- run: pnpm publish"}), want: "shed-mcp: pnpm pack"},
		"pnpm, and npm":       {files: pnpmLock.with(repo{workflow: "- run: pnpm run build\n- run: npm publish --access public"}), want: "shed-mcp: npm pack"},
		"pnpm's tarball":      {files: pnpmLock.with(repo{workflow: "- run: pnpm pack\n- run: npm publish *.tgz"}), want: "shed-mcp: pnpm pack"},
		"yarn":                {files: repo{"yarn.lock": "#", workflow: "- run: yarn publish"}, want: "shed-mcp: yarn pack"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := `{"name": "shed-mcp", "version": "1.0.0", "bin": "cli.js", ` + test.members + `}`
			files := repo{"package.json": strings.Replace(manifest, ", }", "}", 1), "cli.js": ""}.with(test.files)
			got := "none"
			switch p := only(t, files.write(t), "servers: [{name: shed, "+test.settings+"}]").Package; {
			case p == nil:
			case p.State != "":
				got = "not tried: " + p.Reason
			case p.Doubt != "":
				got = "in doubt"
			default:
				got = strings.TrimSpace(p.Executable+" "+p.Arguments) + ":" + p.Pack[strings.LastIndex(p.Pack, "&")+1:]
			}
			if !strings.HasPrefix(got, test.want) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestPublishScriptsLoseTheirChecksAndASecondBuild(t *testing.T) {
	for scripts, want := range map[string]map[string]string{
		`"prepublishOnly": "npm run lint && npm test && npm run build", "prepare": "husky && tsc"`: {"prepublishOnly": "true", "prepare": "tsc"},
		`"prepack": "npm run clean && npm run build && vitest run", "clean": "rm -r dist"`:         {"prepack": "npm run clean && npm run build"},
		`"prepack": "run-s test:unit copy", "test:unit": "node t.js", "copy": "cp a b"`:            {"test:unit": "true"},
		`"prepack": "npm run all", "all": "tsc --noEmit && git diff --exit-code && node stamp.js"`: {"all": "node stamp.js"},
		`"prepare": "sh -c 'node a.js && git add . && node b.js'"`:                                 {},
		`"prepare": "tsc"`: {"prepare": "true"},
	} {
		dir := repo{"package.json": `{"name": "shed-mcp", "version": "1.0.0", "bin": "cli.js", "scripts": {"build": "tsc", ` + scripts + `}}`}.write(t)
		got := map[string]string{}
		if _, rest, found := strings.Cut(only(t, dir, "servers: [{name: shed}]").Package.Pack, "p.scripts,"); found {
			if err := json.NewDecoder(strings.NewReader(rest)).Decode(&got); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", scripts, diff)
		}
	}
}
