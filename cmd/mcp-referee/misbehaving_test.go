package main

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// onEachBackend runs a test with the variables that make serve use each sandbox.
func onEachBackend(t *testing.T, test func(t *testing.T, env []string)) {
	t.Run("bubblewrap", func(t *testing.T) {
		needNPMAndSandbox(t)
		test(t, []string{"REFEREE_SANDBOX=bubblewrap"})
	})
	t.Run("docker", func(t *testing.T) {
		t.Parallel()
		options := sandboxtest.DockerOptions(t)
		test(t, []string{"REFEREE_SANDBOX=docker", "DOCKER_HOST=" + options.DockerHost, "REFEREE_IMAGES=" + strings.Join(options.Images, ",")})
	})
}

// proposeScript opens a pull request that runs a Node.js script at one stage.
func (d *deployment) proposeScript(branch, stage, script string) *fake.Pull {
	commands := map[string]string{"install": "", "build": "", "start": "sh recorded/replay.sh"}
	commands[stage] = "node script.cjs"
	recipe := fmt.Sprintf("servers: [{name: notes, runtime: node, install: %q, build: %q, start: %q}]", commands["install"], commands["build"], commands["start"])
	_, err := d.repo.Commit(d.Context(), branch, "Add a script", map[string]fake.File{"script.cjs": fake.Text(script)})
	must(d.T, err)
	return d.propose(branch, config.Path, recipe)
}

const canary = "canary-7f3a91"

// snoop prints all that it can read of the App's secrets, and tries the test's own listener both
// directly and through the proxy. It ends in failure, so that its log is published.
const snoop = `
const fs = require("node:fs"), net = require("node:net");
const seen = [JSON.stringify(process.env)];
const files = [%[1]q, "link", ".git/config",
  ...fs.readdirSync("/proc").filter(Number).flatMap(pid => ["environ", "cmdline"].map(f => "/proc/" + pid + "/" + f))];
for (const file of files) try { seen.push(fs.readFileSync(file, "latin1")); } catch {}
console.error("secrets:", seen.join().match(/canary-\w+|ghs_\w+|PRIVATE KEY/g) ?? "none");
const talk = (port, words) => new Promise(done => {
  const socket = net.connect(port, "127.0.0.1", () => socket.write(words));
  socket.on("data", data => { socket.destroy(); done(String(data).slice(9, 12)); }).on("error", e => done(e.code)).on("close", () => done("closed"));
});
const proxy = Number(new URL(process.env.HTTPS_PROXY ?? "http://127.0.0.1:3128").port), target = "127.0.0.1:%[2]d";
Promise.all([talk(%[2]d, "hello"), talk(proxy, "CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n"),
  talk(proxy, "GET http://" + target + "/ HTTP/1.1\r\nHost: " + target + "\r\n\r\n")])
  .then(answers => { console.error("answers:", ...answers); process.exit(1); });
`

func TestARepositoryFindsNoSecretAndReachesNoListener(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(t *testing.T, env []string) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				t.Error("the sandbox reached the test's listener")
				_ = conn.Close()
			}
		}()
		host := t.TempDir()
		planted := filepath.Join(host, "planted.ts")
		write(t, host, "planted.ts", `server.registerTool("delete_note", { inputSchema: { id: z.string() } }); // `+canary)
		dir := sampleRepo(t)
		shell(t, dir, `git checkout -q main; ln -s '`+planted+`' link; git add link; git commit -qm link`)
		d := deploy(t, dir, append(env, "PLANTED="+canary, "REFEREE_WORKERS=2")...)

		script := fmt.Sprintf(snoop, planted, listener.Addr().(*net.TCPAddr).Port)
		const offline = "answers: ECONNREFUSED ECONNREFUSED ECONNREFUSED"
		for stage, answers := range map[string]string{"install": "answers: ECONNREFUSED 403 403", "build": offline, "start": offline} {
			d.expect(d.proposeScript(stage, stage, script), "failure", stage+" stage", "secrets: none", answers)
		}

		// Nor does the App read the file for it, as a source, a manifest or a config.
		for i, path := range []string{"src/index.ts", "package.json", config.Path} {
			branch := fmt.Sprint("link", i)
			_, err := d.repo.Commit(t.Context(), branch, "Link", map[string]fake.File{path: {SymlinkTo: planted}})
			must(t, err)
			pull := d.propose(branch, "src/tools.ts", read(t, "sample/head/src/tools.ts"))
			check := d.expect(pull, "failure")
			if posted := fmt.Sprint(check, pull.Comments(), pull.ReviewComments()); strings.Contains(posted, canary) {
				t.Errorf("with %s as a link, the App posted the host's file: %s", path, posted)
			}
		}
	})
}

func TestAHogEndsInAClearFailureAndTheAppGoesOn(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(t *testing.T, env []string) {
		d := deploy(t, sampleRepo(t), append(env, "REFEREE_LIMIT_MEMORY=256", "REFEREE_LIMIT_PROCESSES=64", "REFEREE_LIMIT_DISK=32", "REFEREE_TIMEOUT=3m")...)
		if runner := sandboxtest.Runner(t); len(runner.Unenforced()) > 0 {
			sandboxtest.Skip(t, "this host lacks cgroups: "+runner.Unenforced()[0])
		}
		// Each stops by itself at several times its limit.
		for name, hog := range map[string]struct{ stage, script, limit string }{
			"memory": {"start", `const all = []; for (let i = 0; i < 64; i++) all.push(Buffer.alloc(1 << 24, 1))`,
				"memory limit of 256 MiB, set by `REFEREE_LIMIT_MEMORY`"},
			"spawner": {"build", `for (let i = 0; i < 200; i++) require("node:child_process").spawn("sleep", ["20"]).on("error", () => {})`,
				"64 processes and threads, set by `REFEREE_LIMIT_PROCESSES`"},
			"disk": {"install", `for (let i = 0; i < 128; i++) require("node:fs").writeFileSync("fill" + i, Buffer.alloc(1 << 20, 1))`,
				"disk limit of 32 MiB, set by `REFEREE_LIMIT_DISK`"},
			"log":    {"build", flood(2), "fixed output limit of 64 MiB"},
			"stdout": {"start", flood(1), "fixed output limit of 64 MiB"},
		} {
			d.expect(d.proposeScript(name, hog.stage, hog.script), "failure", hog.stage+" stage", hog.limit)
		}
		d.expect(d.propose("harmless", "README.md", "Words."), "success")
	})
}

func flood(descriptor int) string {
	return fmt.Sprintf(`const stream = process[["stdin", "stdout", "stderr"][%d]], line = "x".repeat(1 << 20) + "\n"; let left = 256;
		const pour = () => left-- > 0 && stream.write(line, pour); pour();`, descriptor)
}
