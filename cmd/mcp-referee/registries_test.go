package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

const (
	mirrors     = "REFEREE_MIRRORS=npm=https://mirror.example/npm,go=https://mirror.example/go"
	notTheirs   = "That is no fault of the server's"
	quickNPM    = "--env=npm_config_fetch_retries=0"
	npmDownload = "mirror.example/npm/leaf/-/leaf-1.0.0.tgz"
)

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	sandboxtest.Runner(t)
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			sandboxtest.Skip(t, name+" is not installed")
		}
	}
}

// replayed is a repository whose server needs only a shell, with these settings for it.
func replayed(t *testing.T, settings string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "recorded"), os.DirFS("sample/base/recorded")))
	write(t, dir, "src/tools.ts", read(t, "sample/base/src/tools.ts"))
	write(t, dir, ".github/mcp-referee.yml", "servers: [{name: notes, start: sh recorded/replay.sh, "+settings+"}]")
	return dir
}

// npmProject is built only if the package leaf was installed.
func npmProject(t *testing.T, dependencies string) string {
	t.Helper()
	dir := replayed(t, `build: "node -e 'require(`+"`leaf`"+`)'"`)
	write(t, dir, "package.json", `{"name":"notes","bin":"index.js",`+dependencies+`}`)
	return dir
}

// npmMirror keeps the file of its one package on another host.
func npmMirror(t *testing.T) site {
	return site{
		"mirror.example/npm/leaf": `{"name":"leaf","dist-tags":{"latest":"1.0.0"},
			"versions":{"1.0.0":{"name":"leaf","version":"1.0.0","dist":{"tarball":"https://` + npmDownload + `"}}}}`,
		npmDownload:               "https://" + storageHost + "/leaf.tgz?signature=1",
		storageHost + "/leaf.tgz": tarball(t, map[string]string{"package/package.json": `{"name":"leaf","version":"1.0.0"}`, "package/index.js": ""}),
	}
}

// eachSandbox gives test the variables that choose each one.
func eachSandbox(t *testing.T, test func(t *testing.T, env ...string)) {
	t.Parallel()
	t.Run("bubblewrap", func(t *testing.T) {
		t.Parallel()
		needPrograms(t, "npm")
		test(t, "REFEREE_SANDBOX=bubblewrap")
	})
	t.Run("docker", func(t *testing.T) {
		t.Parallel()
		test(t, dockerEnv(t)...)
	})
}

func dockerEnv(t *testing.T) []string {
	options := sandboxtest.DockerOptions(t)
	return []string{"REFEREE_SANDBOX=docker", "DOCKER_HOST=" + options.DockerHost, "REFEREE_IMAGES=" + strings.Join(options.Images, ",")}
}

func TestARegistryThatIsDownIsNotTheServersFault(t *testing.T) {
	eachSandbox(t, func(t *testing.T, env ...string) {
		var down atomic.Bool
		mirror := npmMirror(t)
		network := newInternet(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() && r.Host+r.URL.Path == npmDownload {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			mirror.ServeHTTP(w, r)
		}), "mirror.example").with(mirrors).with(env...)

		down.Store(true)
		// Without an optional package npm succeeds, and it is the build that fails.
		optional := npmProject(t, `"optionalDependencies":{"leaf":"1.0.0"}`)
		for _, dir := range []string{npmProject(t, `"dependencies":{"leaf":"1.0.0"}`), optional} {
			network.referee(t, dir, "audit", quickNPM, "--format=json").
				expect(2, "A package registry is down", "the package registry mirror.example answered 503 Service Unavailable", notTheirs)
		}
		down.Store(false)
		network.referee(t, optional, "audit", quickNPM).expect(0, "2 tools")
		network.referee(t, optional, "audit", quickNPM).expect(0, "cached: the dependencies")

		absent := npmProject(t, `"dependencies":{"absent":"1.0.0"}`)
		network.referee(t, absent, "audit", quickNPM).expect(2, "the install failed", "E404")
	})
}

func TestARegistryThatIsDownWithoutASandboxAndInADockerfile(t *testing.T) {
	t.Parallel()
	needPrograms(t, "npm")
	busy := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	network := newInternet(t, busy, "mirror.example").with(mirrors)
	const down = "the package registry mirror.example answered 429 Too Many Requests"
	dir := npmProject(t, `"dependencies":{"leaf":"1.0.0"}`)
	network.referee(t, dir, "audit", "--sandbox=none", quickNPM).expect(2, down, notTheirs)
	network.referee(t, replayed(t, "install: echo 503 ENOSPC no space left on device; exit 1"), "audit").expect(2, "the install failed")

	network = network.with(dockerEnv(t)...)
	write(t, dir, ".github/mcp-referee.yml", "servers: [{dockerfile: Dockerfile}]")
	for step, want := range map[string]string{
		"RUN npm install --fetch-retries=0":         down,
		"RUN exit 1; echo: no space left on device": "the build failed",
		"COPY --from=127.0.0.1:1/tools /bin /bin":   "the package registry 127.0.0.1:1 refused the connection",
	} {
		write(t, dir, "Dockerfile", "FROM referee-test/node\nWORKDIR /app\nCOPY . .\n"+step)
		network.referee(t, dir, "audit", "--registries=127.0.0.1:1").expect(2, want)
	}
}

func TestAFullDiskIsTheServersFaultOnlyAtItsOwnLimit(t *testing.T) {
	t.Parallel()
	needPrograms(t)
	disk := filepath.Join(t.TempDir(), "disk")
	sandboxtest.MountDisk(t, disk, "size=200m")
	host := internet{env: []string{"TMPDIR=" + disk}}
	// Like npm, this removes what it wrote.
	host.referee(t, replayed(t, `install: "cat /dev/zero >big 2>&- || { sleep 0.2; rm big; exit 1; }"`), "audit").expect(2, "the host's disk is full", notTheirs)
	host.referee(t, replayed(t, "build: cat /dev/zero >big"), "audit", "--limit-disk=20").expect(2, "the build failed", "REFEREE_LIMIT_DISK")
	host.referee(t, replayed(t, "build: exit 1"), "audit").expect(2, "the build failed")

	// The checkout fits once, but not its copy for the sandbox.
	large := replayed(t, "")
	write(t, large, "data", strings.Repeat("x", 120<<20))
	host.referee(t, large, "audit").expect(2, "the host's disk is full", notTheirs)

	shell(t, disk, "cat /dev/zero >big || :")
	if run := host.referee(t, large, "audit").expect(2, "the host's disk is full", notTheirs); strings.Contains(run.stderr, "--sandbox none") {
		t.Errorf("a full disk is taken for a missing sandbox: %s", run.stderr)
	}
}

func TestGoDownloadsWhatItsProxyRedirectsTo(t *testing.T) {
	t.Parallel()
	needPrograms(t, "go")
	const module, goMod = "mirror.example/go/example.com/leaf/@v/v1.0.0", "module example.com/leaf\n"
	network := newInternet(t, site{
		module + ".info":          `{"Version":"v1.0.0"}`,
		module + ".mod":           goMod,
		module + ".zip":           "https://" + storageHost + "/leaf.zip?Expires=1&Signature=a%2Fb",
		storageHost + "/leaf.zip": zipFile(t, map[string]string{"example.com/leaf@v1.0.0/go.mod": goMod, "example.com/leaf@v1.0.0/leaf.go": "package leaf"}),
	}, "mirror.example").with(mirrors, "GOSUMDB=off")
	const install = "install: go mod init notes && GOPROXY=%s go get example.com/leaf@v1.0.0, build: go list example.com/leaf"
	network.referee(t, replayed(t, fmt.Sprintf(install, "$GOPROXY")), "audit").expect(0, "2 tools")
	network.referee(t, replayed(t, fmt.Sprintf(install, "https://"+storageHost)), "audit").expect(2, "the install failed", `refused a connection to "`+storageHost)
}

func TestTheCABundleAddsToTheHostsAuthorities(t *testing.T) {
	t.Parallel()
	needPrograms(t, "npm")
	mirror := npmMirror(t)
	mirror[npmDownload] = mirror[storageHost+"/leaf.tgz"]
	network, enterprise := newInternet(t, mirror, "mirror.example"), newInternet(t, site{}, "github.example")
	network = network.with(mirrors, "REFEREE_CA_BUNDLE="+enterprise.caFile)
	dir := npmProject(t, `"dependencies":{"leaf":"1.0.0"}`)
	network.referee(t, dir, "audit", quickNPM).expect(2, "mirror.example has a certificate that this host cannot verify", "REFEREE_CA_BUNDLE")
	network = network.with("SSL_CERT_FILE=" + network.caFile)
	network.referee(t, dir, "audit", "--sandbox=none", "--env=npm_config_globalconfig="+os.DevNull, quickNPM).expect(0, "2 tools")

	// The authorities that a repository picks for npm do not keep it from the proxy.
	write(t, dir, "own.pem", read(t, enterprise.caFile))
	write(t, dir, ".npmrc", "cafile=own.pem")
	network.referee(t, dir, "audit", quickNPM).expect(0, "2 tools")
}
