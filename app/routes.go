package app

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

func (a *App) routes() http.Handler {
	router := echo.New()
	router.Use(a.timed)
	router.GET("/metrics", a.serveMetrics)
	router.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", a.readiness)
	if a.config.Role != RoleWorker {
		router.POST("/webhook", a.webhook)
		a.pageRoutes(router)
		a.setupRoutes(router)
	}
	return router
}

func (a *App) readiness(c echo.Context) error {
	select {
	case <-a.closing:
		return c.String(http.StatusServiceUnavailable, "the App is stopping\n")
	default:
	}
	if err := a.store.Ping(c.Request().Context()); err != nil {
		return c.String(http.StatusServiceUnavailable, "the database does not answer\n")
	}
	return c.String(http.StatusOK, "ok\n")
}
