package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/mcp-referee/mcp-referee/app"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

type serveCommand struct {
	App appFlags `embed:""`

	// skipListening is as in scan.Scanner.
	skipListening bool
}

const setUpNotice = `
This App has no credentials yet. Open this one-time link to create it on GitHub:

    %s

If you reach this process at another address, keep the part from /setup on.

`

func (c *serveCommand) Run(ctx context.Context, streams console) error {
	config, err := c.App.config()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
		return fmt.Errorf("making the data folder; set REFEREE_DATA_DIR to one that is writable: %w", err)
	}
	log, backend := c.App.logger(streams.err), sandbox.None
	config.Logger, config.SkipListening = log, c.skipListening
	if c.App.needsSandbox() {
		if _, err := checkout.GitVersion(ctx); err != nil {
			return err
		}
		if config.Sandbox, err = c.App.Sandbox.confinedRunner(ctx, config.SandboxDir()); err != nil {
			return err
		}
		backend = config.Sandbox.Backend()
		logGaps(log, config.Sandbox)
	}
	running, err := app.Start(ctx, config)
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // What start-up used would otherwise stay for minutes.
	log.Info("listening", "address", running.Addr().String(), "role", config.Role, "sandbox", backend, "data", config.DataDir)
	// The link goes to stdout, so that no log level hides it and the log has no secret.
	if link := running.SetUpURL(); link != "" {
		log.Warn("waiting for set-up; the link is on stdout")
		_, _ = fmt.Fprintf(streams.out, setUpNotice, link)
	}
	// After a signal, main would give any error as "interrupted".
	if err := errors.Join(running.Wait(ctx), running.Close()); err != nil {
		log.Error("stopped with a fault", "error", err)
		return exitStatus(exitNotAudited)
	}
	return nil
}
