package app

import (
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/pages"
	"github.com/mcp-referee/mcp-referee/app/internal/setup"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

// baseRoutes are those of every process, with or without credentials.
func (a *App) baseRoutes() *echo.Echo {
	router := echo.New()
	// echo would write to stdout, and only about readers who have left.
	router.Logger.SetOutput(io.Discard)
	router.Use(a.timed)
	router.GET("/metrics", a.serveMetrics)
	router.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", a.readiness)
	if a.config.Role != RoleWorker {
		for _, path := range []string{setup.Path, setup.Path + "/*", setup.InstalledPath} {
			router.Match([]string{http.MethodGet, http.MethodPost}, path, echo.WrapHandler(a.wizard))
		}
	}
	return router
}

func (a *App) routes(github *gh.App) *echo.Echo {
	router := a.baseRoutes()
	if a.config.Role == RoleWorker {
		return router
	}
	router.POST(setup.WebhookPath, a.webhook)
	site := &pages.Site{Store: a.store, GitHub: github, PublicURL: a.config.PublicURL, Logger: a.config.Logger}
	for path, handler := range map[string]http.HandlerFunc{web.AssetPath: web.Assets, pages.RunPath: site.Run, pages.BadgePath: site.Badge} {
		router.Match([]string{http.MethodGet, http.MethodHead}, path+"*", echo.WrapHandler(handler))
	}
	return router
}

// routesBeforeSetUp count as ready, or a load balancer would keep the operator from the page.
func (a *App) routesBeforeSetUp() *echo.Echo {
	router := a.baseRoutes()
	router.GET(web.AssetPath+"*", echo.WrapHandler(http.HandlerFunc(web.Assets)))
	router.GET("/", func(c echo.Context) error { return c.Redirect(http.StatusFound, "."+setup.Path) })
	router.POST(setup.WebhookPath, func(c echo.Context) error {
		return c.String(http.StatusServiceUnavailable, "The App is not set up yet. Once it is, it asks for what it has missed.\n")
	})
	return router
}
