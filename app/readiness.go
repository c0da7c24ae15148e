package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/sandbox/disk"
)

// probeInterval bounds the writes that callers of /readyz, who may be anybody, can cause.
const probeInterval = time.Second

// lastProbe is what the last look at the disk and the database found.
type lastProbe struct {
	mu    sync.Mutex
	ended time.Time
	// obstacle is empty if a check could complete.
	obstacle string
}

func (a *App) readiness(c echo.Context) error {
	if a.closing.Load() {
		return c.String(http.StatusServiceUnavailable, "the App is stopping\n")
	}
	// Others get the same answer, so one caller's leaving must not spoil it.
	if obstacle := a.obstacle(context.WithoutCancel(c.Request().Context())); obstacle != "" {
		return c.String(http.StatusServiceUnavailable, obstacle+"\n")
	}
	return c.String(http.StatusOK, "ok\n")
}

// obstacle says what keeps every check from completing, in words that anybody may read. The log has the details.
func (a *App) obstacle(ctx context.Context) string {
	last := &a.probe
	last.mu.Lock()
	defer last.mu.Unlock()
	if time.Since(last.ended) < probeInterval {
		return last.obstacle
	}
	var err error
	obstacle := a.diskObstacle()
	if obstacle == "" {
		err = a.db.Probe(ctx)
	}
	if fault, ok := errors.AsType[*db.Fault](err); ok {
		obstacle = fault.Cause + "; " + fault.Cure
	}
	switch {
	case obstacle != "" && last.obstacle == "":
		a.config.Logger.Error("not ready", "cause", obstacle, "error", errors.Unwrap(err))
	case obstacle == "" && last.obstacle != "":
		a.config.Logger.Info("ready again")
	}
	last.ended, last.obstacle = time.Now(), obstacle
	return obstacle
}

func (a *App) diskObstacle() string {
	if a.config.Role == RoleWeb {
		return "" // It keeps nothing there but credentials.
	}
	for _, dir := range a.config.WorkFolders() {
		name := "the data folder"
		if dir != a.config.DataDir {
			name += "'s " + filepath.Base(dir)
		}
		if room, err := disk.Measure(dir); err != nil {
			return fmt.Sprintf("%s cannot be written (%v); run mcp-referee doctor", name, err)
		} else if lack := room.Lack(); lack != "" {
			return fmt.Sprintf("the disk is full: %s for %s; free some", lack, name)
		}
	}
	return ""
}
