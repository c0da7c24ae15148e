package main

import (
	"io"
	"log/slog"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func (f appFlags) logger(out io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // The flag takes only levels.
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		options.ReplaceAttr = durationAsText
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// durationAsText gives "25s" where JSON would have a count of nanoseconds.
func durationAsText(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindDuration {
		return slog.String(attr.Key, attr.Value.String())
	}
	return attr
}

func logGaps(log *slog.Logger, runner *sandbox.Runner) {
	for _, gap := range runner.Unenforced() {
		log.Warn("a sandbox limit is not enforced", "detail", gap)
	}
	for _, gap := range runner.UnknownRegistries() {
		log.Warn("a package registry is unknown", "detail", gap)
	}
}
