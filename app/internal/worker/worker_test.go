package worker

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

func TestAJobsFailureIsWordedSoThatPostgreSQLCanHoldIt(t *testing.T) {
	w := &Worker{Queue: queue.New(nil), Logger: slog.New(slog.DiscardHandler)}
	for name, work := range map[string]func(context.Context) error{
		"an error": func(context.Context) error { return errors.New("odd\x00name") },
		"a panic":  func(context.Context) error { panic("odd\x00name") },
	} {
		if err := w.Supervise(t.Context(), &rivertype.JobRow{}, work); err == nil || !strings.Contains(err.Error(), `odd\x00name`) {
			t.Errorf("%s gave %q", name, err)
		}
	}
}
