package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// inDocker runs the program with the tests' engine, and leaves the choice of sandbox to it.
func inDocker(t *testing.T, dir string, args ...string) finished {
	t.Helper()
	options := sandboxtest.DockerOptions(t)
	cmd := program(dir, args...)
	cmd.Env = append(cmd.Env, "DOCKER_HOST="+options.DockerHost, "REFEREE_IMAGES="+strings.Join(options.Images, ","))
	return finish(t, cmd)
}

func TestDockerIsTheDefaultAndBuildsADetectedProject(t *testing.T) {
	t.Parallel()
	dir := sampleRepo(t)
	inDocker(t, dir, "doctor").expect(0, "ok    sandbox  docker")
	sandboxtest.NeedNPM(t)
	must(t, os.RemoveAll(filepath.Join(dir, ".github")))
	if server := inDocker(t, dir, "audit", "--format=json").expect(1, "npm run build").server(); server.Tools != 3 {
		t.Errorf("%+v", server)
	}
}

func TestAServerInAnotherLanguageIsBuiltFromItsDockerfile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "recorded"), os.DirFS("sample/base/recorded")))
	write(t, dir, "src/tools.ts", read(t, "sample/base/src/tools.ts"))
	write(t, dir, "server.json", `{"name":"io.example/notes","description":"Notes","version":"1.0.0",
		"packages":[{"registryType":"oci","identifier":"ghcr.io/example/notes:1.0.0","transport":{"type":"stdio"}}]}`)
	write(t, dir, "run.sh", `[ "$1" = stdio ] || { echo "Usage: notes stdio"; exit 0; }; exec sh recorded/replay.sh`)
	const dockerfile = "FROM referee-test/shell\nWORKDIR /app\nCOPY . .\nENTRYPOINT [\"sh\", \"run.sh\"]\n"
	write(t, dir, "Dockerfile", dockerfile)
	server := inDocker(t, dir, "audit", "--format=json").expect(0).server()
	if server.Tools != 2 || server.Recipe.Dockerfile != "Dockerfile" || server.Recipe.Start != "sh run.sh stdio" {
		t.Errorf("%+v with %+v", server, server.Recipe)
	}
	inDocker(t, dir, "init").expect(0, "Wrote")
	inDocker(t, dir, "audit").expect(0, "config: ", "2 tools")

	write(t, dir, "absent.yml", "servers: [{dockerfile: Dockerfile, start: /absent stdio}]")
	inDocker(t, dir, "audit", "--config=absent.yml").expect(2, "did not start", `cannot run "/absent"`)

	write(t, dir, "Dockerfile", dockerfile+"RUN echo no compiler here && exit 4\n")
	inDocker(t, dir, "audit").expect(2, "the build failed", "Building `Dockerfile` failed", "no compiler here")
	referee(t, dir, "audit", "--sandbox=none").expect(2, "no recipe", "needs the Docker sandbox")
}
