package deploy

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func answers(address string) bool {
	response, err := http.Get(address)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// It does a kubelet's work by hand, with the tests' engine in the sidecar's place.
func TestTheChartsContainersAuditAPullRequest(t *testing.T) {
	t.Parallel()
	e, github, database := testEngine(t), faketest.Start(t), pgtest.Database(t)
	app := github.App()
	secrets := map[string]string{"referee-database/url": database, "referee-app/app-id": fmt.Sprint(app.ID), "referee-app/webhook-secret": app.WebhookSecret}
	keys := e.sharedDir()
	must(t, os.Chmod(keys, 0o755))
	write(t, keys, "private-key.pem", string(app.PrivateKeyPEM))
	images := strings.Join(sandboxtest.DockerOptions(t).Images, `\,`)

	roots := map[string]string{}
	for _, deployment := range render(t, "Deployment", leastValues, "--set=githubURL="+github.URL(), "--set=settings.REFEREE_IMAGES="+images) {
		spec := deployment.Spec.Template.Spec.Containers[0]
		// This container holds the pod's network and its emptyDirs, which are root's and open to all.
		pod := e.start("--network=none", "--volume=/data", "--volume=/tmp", "referee-test/shell", "sh", "-c", "chmod 777 /data /tmp; sleep infinity")
		network := "container:" + pod
		e.lend(github.URL(), network)
		e.lend(database, network)
		args := []string{"--network", network, "--volumes-from", pod, "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--group-add", e.group()}
		for _, variable := range spec.Env {
			if value := cmp.Or(variable.Value, secrets[variable.From.Secret.Name+"/"+variable.From.Secret.Key]); value != "" {
				args = append(args, "--env", variable.Name+"="+value)
			}
		}
		for _, mount := range spec.Mounts {
			switch mount.Name {
			case "credentials":
				args = append(args, "--volume", keys+":"+mount.Path+":ro")
			case "engine-socket":
				args = append(args, "--volume", e.socket()+":"+mount.Path+"/docker.sock:ro")
			}
		}
		id := e.start(append(append(args, e.image()), spec.Args...)...)
		t.Cleanup(func() {
			e.do("stop", "--time=60", id)
			if status := e.do("inspect", "--format={{.State.ExitCode}}", id); status != "0" || t.Failed() {
				log, _ := e.docker("logs", id).CombinedOutput()
				t.Errorf("status %s after:\n%s", status, log)
			}
		})
		root := e.reach(network, "8080")
		e.await("the probes", func() bool {
			return answers(root+spec.Liveness.HTTPGet.Path) && answers(root+spec.Readiness.HTTPGet.Path)
		})
		roots[spec.variable("REFEREE_ROLE")] = root
	}

	github.SetWebhookURL(roots["web"] + "/webhook")
	check := expectAudit(t, github, "")
	if page, ok := strings.CutPrefix(check.DetailsURL, "https://referee.example.com"); !ok || !answers(roots["web"]+page) {
		t.Errorf("web does not serve %q", check.DetailsURL)
	}
}
