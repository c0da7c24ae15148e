package deploy

import (
	"os"
	"testing"
)

func TestTheImageReapsOrphansAndAuditsAnotherUsersCheckout(t *testing.T) {
	t.Parallel()
	e := testEngine(t)
	checkout := e.sharedDir()
	must(t, os.Chmod(checkout, 0o755))
	commitSample(t, checkout)
	id := e.start("--interactive", "--network=none", "--read-only", "--tmpfs=/tmp", "--cap-drop=ALL", "--volume", checkout+":/src:ro", e.image(), "mock", "clean")
	contains(t, e.do("exec", id, "mcp-referee", "audit", "/src", "--base=main", "--sandbox=none"), "nothing new")

	orphan := e.do("exec", id, "sh", "-c", "sleep 0.2 >/dev/null 2>&1 & echo $!")
	e.await("the orphan to be reaped", func() bool { return e.do("exec", id, "sh", "-c", "test -e /proc/"+orphan+" || echo gone") == "gone" })
}
