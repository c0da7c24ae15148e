package checkout

import (
	"bytes"
	"context"
	"fmt"
)

// GitVersion gives what git calls itself, and fails unless Fetch can work with it. A git that
// ignores GIT_CONFIG_COUNT would fetch without the token and without the limits.
func GitVersion(ctx context.Context) (string, error) {
	anywhere := Open("/")
	version, err := anywhere.run(ctx, nil, "--version")
	if err != nil {
		return "", err
	}
	version = bytes.TrimSpace(version)
	setting := []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=referee.probe", "GIT_CONFIG_VALUE_0=read"}
	value, err := anywhere.run(ctx, setting, "config", "--default=", "--get", "referee.probe")
	if ctx.Err() == nil && string(bytes.TrimSpace(value)) != "read" {
		err = fmt.Errorf("%s is too old, since it takes no settings from GIT_CONFIG_COUNT; install git 2.31 or later", version)
	}
	return string(version), err
}
