package gh

import (
	"errors"
	"fmt"
	"time"
)

// limitError is a rate limit that lasts too long to sit out.
type limitError struct{ until time.Time }

func (e *limitError) Error() string {
	return fmt.Sprintf("GitHub's rate limit is reached until %s", e.until.UTC().Format(time.TimeOnly+" MST"))
}

// RetryAfter reports whether err comes of a rate limit, and how long to wait before calling again.
func RetryAfter(err error) (time.Duration, bool) {
	limit, ok := errors.AsType[*limitError](err)
	if !ok {
		return 0, false
	}
	return max(time.Until(limit.until), time.Second), true
}
