package deploy

import (
	"strings"
	"testing"
	"time"
)

const unitFile = "systemd/mcp-referee.service"

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	need(t, "systemd-analyze")
	// It exits 0 for a setting that it ignores, and only prints that.
	complaints := func(unit string) string {
		path := write(t, t.TempDir(), "mcp-referee.service", strings.Replace(unit, "/usr/local/bin/mcp-referee", program(t), 1))
		output, err := command("systemd-analyze", "verify", "--man=no", path).CombinedOutput()
		must(t, err)
		return string(output)
	}
	if got := complaints(read(t, unitFile)); strings.Contains(got, "mcp-referee.service") {
		t.Error(got)
	}
	contains(t, complaints(strings.Replace(read(t, unitFile), "Delegate=", "Delegates=", 1)), "mcp-referee.service", "Delegates")
}

func TestTheUnitDelegatesAndOutlastsTheDrain(t *testing.T) {
	t.Parallel()
	unit := read(t, unitFile)
	contains(t, find(t, `(?m)^Delegate=(.*)`, unit), "memory", "pids", "cpu")
	drain, err := time.ParseDuration(find(t, `SIGTERM;\s+(\w+)\s+by\s+default`, succeed(t, command(program(t), "serve", "--help"))))
	must(t, err)
	if grace, err := time.ParseDuration(find(t, `(?m)^TimeoutStopSec=(\d+)`, unit) + "s"); err != nil || grace < drain+20*time.Second {
		t.Errorf("systemd waits %s for a drain of %s (%v)", grace, drain, err)
	}
}
