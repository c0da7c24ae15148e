package recipe

import (
	"strings"
	"testing"
)

func TestDevEngines(t *testing.T) {
	const pnpmLock = "lockfileVersion: '9.0'\n"
	for _, test := range []struct {
		engines, more string
		files         repo
		// want is in the runtime, the install and the start, joined by "; ".
		want string
	}{
		{`"runtime":{"name":"node","version":">=24"}`, "", nil, "node@24; npm install"},
		{`"runtime":[{"name":"bun"},{"name":"node","version":"^18"},{"name":"node","version":"^20"}]`, "", nil, "node@20; npm install"},
		{`"runtime":{"name":"node","version":"24.x"}`, `,"engines":{"node":">=18"}`, repo{".nvmrc": "20"}, "node@24;"},
		{`"runtime":{"name":"node","version":">=18"}`, `,"engines":{"node":">=24"}`, nil, "node@24;"},
		{`"runtime":{"name":"node","version":">=18"}`, "", repo{".nvmrc": "20"}, "node@20;"},
		{`"runtime":{"name":"node","version":"^24"}`, `,"engines":{"node":"^20"}`, nil, "node@24;"},
		{`"runtime":{"name":"node","version":"22.11.0"}`, "", nil, "node@22.11.0;"},
		{`"runtime":{"name":"node","version":"~22.11.0"}`, "", nil, "node@22.11;"},
		{`"runtime":{"name":"node","version":"22.11.0","onFail":"warn"}`, "", nil, "node@22;"},
		{`"runtime":{"name":"bun","version":"1.2.3"}`, "", repo{"package-lock.json": "{}"}, "bun@1.2.3; (command -v bun"},
		{`"runtime":{"name":"node"}`, "", repo{"bun.lock": ""}, "; node a.js"},
		{`"packageManager":{"name":"pnpm"}`, "", nil, "pnpm@10 && pnpm install"},
		{`"packageManager":{"name":"pnpm","version":"10.4.1+sha512.abc"}`, "", repo{"package-lock.json": "{}"}, "pnpm@10.4.1 && pnpm install"},
		{`"packageManager":{"name":"pnpm","onFail":"warn"}`, "", repo{"package-lock.json": "{}"}, "; npm ci"},
		{`"packageManager":[{"name":"npm"},{"name":"pnpm","version":"^11"}]`, "", repo{"pnpm-lock.yaml": pnpmLock}, "pnpm@11 && pnpm install --frozen"},
		{`"packageManager":{"name":"pnpm","version":">=8"}`, "", repo{"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8 &&"},
		{`"packageManager":{"name":"pnpm","version":"^9"}`, `,"packageManager":"pnpm@9.1.0"`, nil, "pnpm@9.1.0 &&"},
		{`"packageManager":{"name":"yarn","version":"^4.1"}`, "", nil, "@yarnpkg/cli-dist@4 &&"},
		{`"packageManager":{"name":"yarn"}`, "", repo{"yarn.lock": "# v1"}, "npm rebuild --force"},
		{`"packageManager":{"name":"npm","version":"^11.5"}`, "", nil, "|| " + global + "'npm@^11.5') && npm install"},
		{`"packageManager":{"name":"npm","version":"$(id)"}`, "", nil, "node; npm install --ignore"},
		{`"packageManager":[7,{}],"runtime":"node"`, "", nil, "node; npm install --ignore"},
	} {
		files := nodeRepo.with(repo{"package.json": manifest(`"bin":"a.js","devEngines":{` + test.engines + `}` + test.more)}).with(test.files)
		recipe := only(t, files.write(t), "").Recipe
		if got := recipe.Runtime + "; " + recipe.Install + "; " + recipe.Start; !strings.Contains(got, test.want) {
			t.Errorf("%s%s: want %q in %q", test.engines, test.more, test.want, got)
		}
	}
}
