package worker

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit/checkout"
)

func TestAFaultIsExplainedWithoutTheHostsDetails(t *testing.T) {
	hosts := &stepError{"fetching the commits", errors.New("open /srv/data: broken")}
	refusal := &github.ErrorResponse{Response: &http.Response{StatusCode: http.StatusNotFound}}
	for _, c := range []struct {
		err      error
		diskFull bool
		want     string
		tries    int
	}{
		{hosts, false, "failed while fetching the commits", faultTries},
		{hosts, true, "run out of disk", installTries},
		{refusal, false, "under run `RUN`", refusedTries},
		{errAuditTimeout, false, "more than an hour", 1},
		{fmt.Errorf("%w: %s`\n@all", checkout.ErrRefused, strings.Repeat("deep/", 100)), false, `deep/'\n@all` + "`", 1},
	} {
		problem, tries := explain(c.err, "RUN", c.diskFull)
		if !strings.Contains(problem.Message, c.want) || strings.Contains(problem.Message, "/srv") || tries != c.tries {
			t.Errorf("want %q after %d tries, got %q after %d", c.want, c.tries, problem.Message, tries)
		}
	}
}
