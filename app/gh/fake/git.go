package fake

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

var fullSHA = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)

// gitDir is the directory of a git repository.
type gitDir string

// command prepares git with none of the user's configuration or environment, and no hooks.
func (d gitDir) command(ctx context.Context, args ...string) *exec.Cmd {
	settings := []string{
		"-C", string(d),
		"-c", "core.hooksPath=" + os.DevNull,
		"-c", "core.fsmonitor=false",
		"-c", "maintenance.auto=false",
		"-c", "gc.auto=0",
		"-c", "uploadpack.allowAnySHA1InWant=true",
		"-c", "uploadpack.allowFilter=true",
	}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"LC_ALL=C",
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_NO_LAZY_FETCH=1",
	}
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func (d gitDir) output(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	cmd := d.command(ctx, args...)
	if stdin != nil {
		cmd.Stdin = bytes.NewReader(stdin)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// run is for quick plumbing, which is not cancelled so that no change is left half made.
func (d gitDir) run(args ...string) (string, error) {
	out, err := d.output(context.Background(), nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// resolve finds the commit that rev names.
func (d gitDir) resolve(rev string) (sha string, found bool) {
	sha, err := d.run("rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	return sha, err == nil && fullSHA.MatchString(sha)
}

// updateRef points ref at a commit, or deletes it if sha is empty.
func (d gitDir) updateRef(ref, sha string) error {
	_, err := d.run("update-ref", ref, cmp.Or(sha, zeroSHA))
	return err
}

const branchPrefix = "refs/heads/"

func branchRef(branch string) string { return branchPrefix + branch }
