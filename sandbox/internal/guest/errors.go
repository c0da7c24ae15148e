package guest

import "errors"

// ErrNotRunnable matches the error for a command that a working sandbox could not execute.
var ErrNotRunnable = errors.New("the command cannot be run")
