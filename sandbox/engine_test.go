package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// shellImage is the smaller of the images that the test engine has.
const shellImage = "referee-test/shell"

func engineClient(t *testing.T) *client.Client {
	t.Helper()
	api, err := client.New(client.WithHost(sandboxtest.DockerOptions(t).DockerHost))
	must(t, err)
	t.Cleanup(func() { api.Close() })
	return api
}

// labelOf matches what the engine holds for the only workspace in dir.
func labelOf(t *testing.T, dir string) client.Filters {
	t.Helper()
	journals, err := filepath.Glob(filepath.Join(dir, "*/docker"))
	must(t, err)
	if len(journals) != 1 {
		t.Fatalf("found %d workspaces, want 1", len(journals))
	}
	journal, err := os.ReadFile(journals[0])
	must(t, err)
	owner, _, _ := strings.Cut(string(journal), "\n")
	return client.Filters{}.Add("label", "mcp-referee.workspace."+owner)
}

// heldByEngine returns a way to count the containers, volumes and images of the
// workspace that is now in dir.
func heldByEngine(t *testing.T, backend sandbox.Backend, dir string) func() int {
	t.Helper()
	if !isDocker(backend) {
		return func() int { return 0 }
	}
	api, label := engineClient(t), labelOf(t, dir)
	return func() int {
		containers, err := api.ContainerList(t.Context(), client.ContainerListOptions{All: true, Filters: label})
		must(t, err)
		volumes, err := api.VolumeList(t.Context(), client.VolumeListOptions{Filters: label})
		must(t, err)
		images, err := api.ImageList(t.Context(), client.ImageListOptions{All: true, Filters: label})
		must(t, err)
		return len(containers.Items) + len(volumes.Items) + len(images.Items)
	}
}

func runningContainer(t *testing.T, dir string) string {
	t.Helper()
	running, err := engineClient(t).ContainerList(t.Context(), client.ContainerListOptions{Filters: labelOf(t, dir)})
	must(t, err)
	if len(running.Items) != 1 {
		t.Fatalf("found %d running containers, want 1", len(running.Items))
	}
	return running.Items[0].ID
}

func identity(t *testing.T, runner *sandbox.Runner, runtime string) string {
	t.Helper()
	id, err := runner.Identity(t.Context(), runtime)
	must(t, err)
	return id
}
