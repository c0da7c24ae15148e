package scan

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// explained is a process whose end at a limit names the limit, and the setting that raises it.
type explained struct {
	*sandbox.Process
	ctx context.Context
}

func (e explained) Wait() error {
	err := e.Process.Wait()
	if errors.Is(context.Cause(e.ctx), errFlood) {
		return errFlood
	}
	return withSetting(err)
}

func tookTooLong(what string, timeout time.Duration) string {
	return fmt.Sprintf("%s did not finish within %s, set by `--timeout`.", what, timeout)
}

// isSandboxFault tells an error such as a lost engine from the ways in which a command ends.
func isSandboxFault(err error) bool {
	return err != nil && !exitedBadly(err) && !isLimit(err) && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled)
}

func exitedBadly(err error) bool {
	_, ok := errors.AsType[*sandbox.ExitError](err)
	return ok
}

func isLimit(err error) bool {
	_, ok := errors.AsType[*sandbox.LimitError](err)
	return ok || errors.Is(err, errFlood)
}

func withSetting(err error) error {
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		return fmt.Errorf("%w, set by `REFEREE_LIMIT_%s`", limit, strings.ToUpper(string(limit.Limit)))
	}
	return err
}

// describeEnd says why a command ended, without the host's paths that may be wrapped around it.
func describeEnd(err error) string {
	if exit, ok := errors.AsType[*sandbox.ExitError](err); ok {
		return exit.Error()
	}
	return text.Line(withSetting(err).Error())
}
