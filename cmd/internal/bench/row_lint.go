package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"
)

func (b *bench) lint(ctx context.Context) {
	dir := filepath.Join(b.dir, "lint")
	var commands []timedCommand
	for _, count := range []int{500, 5000} {
		name := fmt.Sprintf("tools-%d.json", count)
		files{name: render("catalog.tmpl", newGenerator().tools(count))}.writeTo(dir)
		args := []string{b.Program, "audit", "--fail-on=none", "--format=sarif", "--catalog", name}
		commands = append(commands, timedCommand{dir, args, reportsEachTool(count)})
	}
	timings := timeInTurn(ctx, b.scaled(7), commands...)
	small, large := timings[0], timings[1]
	times, peak := ratio(large.Took, small.Took), float64(large.PeakBytes)/megabyte
	b.report(
		measured("Linting 5,000 tools, with SARIF", "%s", large).against("under 2 s", large.Took < 2*time.Second),
		measured("Its peak memory", "%.0f MB", peak).against("under 300 MB", peak < 300),
		measured("Against 500 tools", "%.1f times %s", times, small).against("at most 12 times", times <= 12),
	)
}

// reportsEachTool looks in SARIF for the one undescribed parameter of each tool.
func reportsEachTool(tools int) func(string) {
	return func(stdout string) {
		var log struct {
			Runs []struct {
				Results []struct {
					RuleID    string
					Locations []json.RawMessage
				}
			}
		}
		if err := json.Unmarshal([]byte(stdout), &log); err != nil || len(log.Runs) != 1 {
			fatalf("want SARIF with one run, got %.500q", stdout)
		}
		found := 0
		for _, result := range log.Runs[0].Results {
			if result.RuleID == undescribedParameter && len(result.Locations) == 1 {
				found++
			}
		}
		if found != tools {
			fatalf("want %d results of %s, got %d", tools, undescribedParameter, found)
		}
	}
}

const undescribedParameter = "tools/parameter-description-missing"
