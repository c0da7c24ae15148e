package sandbox_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// imageWithClients makes an image whose real npm and go are set to these registries.
func imageWithClients(t *testing.T, npm, goProxy string) string {
	t.Helper()
	const name = "referee-test/clients"
	api, dir := engineClient(t), t.TempDir()
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	program, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(goRoot)), "bin/go"))
	must(t, err)
	writeFile(t, filepath.Join(dir, "usr/bin/go"), string(program), 0o755)
	writeFile(t, filepath.Join(dir, "usr/go.env"), "GOPROXY="+goProxy+",direct\nGOSUMDB=off\n", 0o644)
	writeFile(t, filepath.Join(dir, "Dockerfile"), "FROM referee-test/node\nCOPY usr /usr\nENV GOROOT=/usr NPM_CONFIG_REGISTRY="+npm, 0o644)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	must(t, archive.AddFS(os.DirFS(dir)))
	must(t, archive.Close())
	built, err := api.ImageBuild(t.Context(), &files, client.ImageBuildOptions{Tags: []string{name}, Remove: true})
	must(t, err)
	defer built.Body.Close()
	_, err = io.Copy(t.Output(), built.Body)
	must(t, err)
	return name
}

func TestAHostWithoutClientsAsksThoseInTheOperatorsImages(t *testing.T) {
	var urls []string
	for range 3 {
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer server.Close()
		urls = append(urls, server.URL)
	}
	npm, goProxy, repositorysOwn := urls[0], urls[1], urls[2]
	image, files := imageWithClients(t, npm, goProxy), filesWithSelf(t)
	for _, name := range []string{"PATH", "npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "GOPROXY", "GOSUMDB"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Docker, Images: []string{"node=" + image, "go=" + image}})
	equal(t, "warnings", len(runner.UnknownRegistries()), 0)

	writeFile(t, filepath.Join(files, "Dockerfile"),
		fmt.Sprintf("FROM %s\nENV NPM_CONFIG_REGISTRY=%[2]s GOPROXY=%[2]s\nCOPY self /", image, repositorysOwn), 0o644)
	for _, spec := range []sandbox.Spec{{Files: files, Runtime: "node"}, {Files: files, Dockerfile: "Dockerfile"}} {
		w := openSpec(t, runner, spec)
		cmd := shell(`echo "$npm_config_registry $GOPROXY $GOSUMDB"; ./self -role fetch ` + strings.Join(urls, " "))
		cmd.Registries, cmd.Env = true, role().Env
		output(t, w, shell(`mkdir -p ~/.config/go; echo GOPROXY=`+repositorysOwn+` >~/.config/go/env`))
		equal(t, "settings and answers", output(t, w, cmd), npm+"/ "+goProxy+" off\n200 OK\n200 OK\n403 Forbidden")
	}

	withoutClients := shell(`echo "npm=$npm_config_registry go=$GOPROXY"`)
	withoutClients.Registries = true
	equal(t, "settings in an image with no client", output(t, openSpec(t, runner, sandbox.Spec{Files: t.TempDir(), Runtime: "python"}), withoutClients),
		"npm= go=")
}

func TestABuildIsNotBlamedForARegistryThatStayedUnknown(t *testing.T) {
	for _, name := range []string{"PATH", "npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Docker, Images: []string{"node=127.0.0.1:1/node"}})
	_, err := runner.Open(t.Context(), withDockerfile(t, "FROM SHELL_IMAGE\nRUN test -n \"$npm_config_registry\""))
	errorMentions(t, err, "the package registry 127.0.0.1:1 refused the connection")
}
