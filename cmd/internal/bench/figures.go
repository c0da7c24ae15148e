package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

type verdict string

const (
	met    verdict = "met"
	missed verdict = "MISSED"
)

// figure is a line of the table. One that only informs has no target and no verdict.
type figure struct {
	what, value, target string
	verdict             verdict
}

func (f figure) against(target string, holds bool) figure {
	if f.target, f.verdict = target, missed; holds {
		f.verdict = met
	}
	return f
}

func measured(what, format string, values ...any) figure {
	return figure{what: what, value: fmt.Sprintf(format, values...)}
}

const tableHead = "| Row | Work | Figure | Target | |\n|---|---|---|---|---|\n"

func (f figure) line(row string) string {
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", row, f.what, f.value, f.target, f.verdict)
}

func percentile[T cmp.Ordered](values []T, share float64) T {
	return slices.Sorted(slices.Values(values))[min(int(share*float64(len(values))), len(values)-1)]
}

func median[T cmp.Ordered](values []T) T { return percentile(values, 0.5) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func brief(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

const megabyte = 1e6

// field gives the first group of a pattern in one of the kernel's files.
func field(file, pattern string) string {
	content, _ := os.ReadFile(file)
	if match := regexp.MustCompile(pattern).FindSubmatch(content); match != nil {
		return string(match[1])
	}
	return "unknown"
}

func hardware(ctx context.Context) string {
	node, _ := output(ctx, "", "node", "--version")
	return fmt.Sprintf("%d cores of %s (%s), %s kB of memory, Linux %s, %s, Node.js %s; load average %s",
		runtime.NumCPU(), field("/proc/cpuinfo", `model name\s*: (.+)`), runtime.GOARCH, field("/proc/meminfo", `MemTotal:\s*(\d+)`),
		field("/proc/sys/kernel/osrelease", `([\d.]+)`), runtime.Version(), strings.TrimSpace(node), field("/proc/loadavg", `(\S+)`))
}
