package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"
)

func (b *bench) lint(ctx context.Context) ([]figure, error) {
	dir := filepath.Join(b.dir, "lint")
	var commands []timedCommand
	for _, count := range []int{500, 5000} {
		name := fmt.Sprintf("tools-%d.json", count)
		if err := (files{name: render("catalog.tmpl", newGenerator().tools(count))}).writeTo(dir); err != nil {
			return nil, err
		}
		args := []string{b.Program, "audit", "--fail-on=none", "--format=sarif", "--catalog", name}
		commands = append(commands, timedCommand{dir, args, reportsEachTool(count)})
	}
	timings, err := timeInTurn(ctx, b.scaled(7), commands...)
	if err != nil {
		return nil, err
	}
	small, large := timings[0], timings[1]
	times, peak := ratio(large.Took, small.Took), float64(large.PeakBytes)/megabyte
	return []figure{
		measured("Linting 5,000 tools, with SARIF", "%s", large).against("under 2 s", large.Took < 2*time.Second),
		measured("Its peak memory", "%.0f MB", peak).against("under 300 MB", peak < 300),
		measured("Against 500 tools", "%.1f times %s", times, small).against("at most 12 times", times <= 12),
	}, nil
}

// reportsEachTool looks in SARIF for the one undescribed parameter of each tool.
func reportsEachTool(tools int) func(string) error {
	return func(stdout string) error {
		var log struct {
			Runs []struct {
				Results []struct {
					RuleID    string
					Locations []json.RawMessage
				}
			}
		}
		if err := json.Unmarshal([]byte(stdout), &log); err != nil || len(log.Runs) != 1 {
			return fmt.Errorf("want SARIF with one run, got %.500q", stdout)
		}
		found := 0
		for _, result := range log.Runs[0].Results {
			if result.RuleID == undescribedParameter && len(result.Locations) == 1 {
				found++
			}
		}
		if found != tools {
			return fmt.Errorf("want %d results of %s, got %d", tools, undescribedParameter, found)
		}
		return nil
	}
}

const undescribedParameter = "tools/parameter-description-missing"
