package sandboxtest

import (
	"os"
	"os/exec"
	"testing"
)

// MountDisk makes dir a file system in memory until the test ends, with tmpfs's options, such as
// "size=1m". Where this user may not mount one, it calls Skip.
func MountDisk(t testing.TB, dir, options string) {
	t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", options, "tmpfs", dir).CombinedOutput(); err != nil {
		Skip(t, "this user cannot mount a small file system: "+string(output))
	}
	t.Cleanup(func() {
		if output, err := exec.Command("umount", "--lazy", dir).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
}
