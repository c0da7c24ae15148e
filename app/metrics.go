package app

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

func (a *App) backlogs(ctx context.Context) ([]queue.Backlog, error) {
	if !a.working.Load() {
		return nil, a.db.Ping(ctx)
	}
	return a.queue.Backlogs(ctx)
}

func (a *App) serveMetrics(c echo.Context) error {
	given, wanted := c.Request().Header.Get(echo.HeaderAuthorization), "Bearer "+a.config.MetricsToken
	if a.config.MetricsToken != "" && subtle.ConstantTimeCompare([]byte(given), []byte(wanted)) != 1 {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
		return c.String(http.StatusUnauthorized, "Send REFEREE_METRICS_TOKEN as a bearer token.\n")
	}
	a.metrics.Handler().ServeHTTP(c.Response(), c.Request())
	return nil
}

// timed counts a request under its route's pattern, since a path can hold a page's key.
func (a *App) timed(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began := time.Now()
		if err := next(c); err != nil {
			c.Error(err)
		}
		a.metrics.Answered(cmp.Or(c.Path(), "other"), c.Response().Status, time.Since(began))
		return nil
	}
}
