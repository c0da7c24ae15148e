package recipe

import (
	"strings"
	"testing"
)

const releasing = "FROM jre\nRUN curl -O https://releases.example/notes.jar\nCOPY --chmod=755 scripts/start.sh /start\n"

func TestADockerfileIsRefusedUnlessTheServersSourceReachesItsImage(t *testing.T) {
	const builder, builds = "FROM rust AS Build\nCOPY . .\n", ""
	for dockerfile, want := range map[string]string{
		releasing:           "`Dockerfile` copies `scripts/start.sh`, but none of the server's source, into its final image",
		builder + releasing: "copies `scripts/start.sh`",
		builder + "FROM a\nCOPY --from=notes / /":                                               "copies nothing",
		"FROM a\nCOPY Cargo.toml *.md ./":                                                       "copies `Cargo.toml` and `*.md`",
		"FROM a\nCOPY target/release/notes /":                                                   "copies `target/release/notes`",
		"FROM a\nRUN --mount=type=bind,source=scripts,target=/s --mount=type=cache,target=/c x": "copies `scripts`",

		releasing + "COPY ./src/ src":                                      builds,
		"FROM a\nCOPY /s*/*.rs ./":                                         builds,
		"FROM a\nCOPY --parents **/*.rs ./":                                builds,
		"FROM a\nADD [\"Cargo.toml\", \"src\", \"./\"]":                    builds,
		"FROM a\r\ncopy Cargo.toml \\\r\n# why\r\n\r\n src ./\r\n":         builds,
		"FROM a\nCOPY ${DIR}/ .":                                           builds,
		"FROM a\nRUN --mount=target=. cargo build":                         builds,
		"FROM a\nRUN --mount=type=bind,src=src,dst=s x":                    builds,
		builder + releasing + "COPY --from=build /a /b":                    builds,
		builder + releasing + "COPY --from=0 /a /b":                        builds,
		builder + "FROM build AS b\nFROM c\nRUN --mount=from=b,target=/ x": builds,
		builder + "FROM ${LAST}":                                           builds,
		builder + "RUN python3 <<EOF\nfrom a import b\nEOF\n":              builds,
	} {
		dir := rustRepo.with(repo{"Dockerfile": dockerfile, "scripts/start.sh": "", "README.md": ""}).write(t)
		for _, settings := range []string{"", "servers: [{name: notes}]", "servers: [{dockerfile: Dockerfile}]"} {
			if got := only(t, dir, settings).Unsupported; (got == builds) != (want == builds) || !strings.Contains(got, want) {
				t.Errorf("with %q and\n%s\nwant %q, got %q", settings, dockerfile, want, got)
			}
		}
	}
}

func TestDockerfilesThatMayBypassTheCheckout(t *testing.T) {
	image := func(name, context, dockerfile string) []string {
		return []string{name + " in " + context + ": " + noCommand + " from " + dockerfile}
	}
	listed := repo{"server.json": `{"packages":[]}`, "Dockerfile": releasing, "scripts/start.sh": "exec java -jar notes.jar"}
	swift, refused := listed.with(repo{"Sources/main.swift": ""}), []string{"server: `Dockerfile` copies"}
	testDetection(t, map[string]detection{
		"another one builds": {files: rustRepo.with(repo{"Dockerfile": releasing, "docker/Dockerfile": copying}), want: image("notes", ".", "docker/Dockerfile")},
		"ignored source":     {files: rustRepo.with(repo{"Dockerfile": copying, ".dockerignore": "*\n!scripts"}), want: []string{"notes: `Dockerfile` copies `.`"}},
		"spared source":      {files: rustRepo.with(repo{"Dockerfile": copying, ".dockerignore": "*\n!src"}), want: image("notes", ".", "Dockerfile")},
		"globs from above": {
			files: repo{"a/Gemfile": `gem "mcp"`, "a/s.rb": "MCP::Server.new", "a/Dockerfile": "FROM ruby\nCOPY a/*.rb ./"}, want: image("a", ".", "a/Dockerfile"),
		},
		"another program's": {
			files: repo{"a/Gemfile": `gem "mcp"`, "a/s.rb": "MCP::Server.new", "web/s.rb": "", "Dockerfile": "FROM ruby\nCOPY web ."},
			want:  []string{"a: `Dockerfile` copies `web`"},
		},
		"an unknown language":  {files: swift, want: refused},
		"and its entry":        {files: swift, config: "servers: [{name: server}]", want: refused},
		"and an entry's own":   {files: swift, config: "servers: [{dockerfile: Dockerfile}]", want: refused},
		"and nothing copied":   {files: swift.with(repo{"Dockerfile": "FROM notes"}), want: refused},
		"and its source":       {files: swift.with(repo{"Dockerfile": releasing + "COPY Sources ."}), want: image("server", ".", "Dockerfile")},
		"a data file":          {files: swift.with(repo{"Dockerfile": releasing + "COPY tools.yaml .", "tools.yaml": ""}), want: image("server", ".", "Dockerfile")},
		"a script that serves": {files: swift.with(repo{"scripts/start.sh": "case $method in tools/list)"}), want: image("server", ".", "Dockerfile")},
		"only packaging":       {files: listed.with(repo{"tests/smoke.py": ""}), want: image("server", ".", "Dockerfile")},
		"only a listing":       {files: listed.with(repo{"Dockerfile": "FROM notes"})},
		"a published npm package": {
			files: nodeRepo.with(repo{"Dockerfile": "FROM node\nRUN npm i -g n"}), config: "servers: [{dockerfile: Dockerfile}]",
			want: []string{"n: `Dockerfile` copies nothing"},
		},
	})
}
