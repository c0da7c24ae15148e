package app

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/pages"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

func (a *App) pageRoutes(router *echo.Echo, github *gh.App) {
	site := &pages.Site{Store: a.store, GitHub: github, PublicURL: a.config.PublicURL, Logger: a.config.Logger}
	for path, handler := range map[string]http.HandlerFunc{web.AssetPath: web.Assets, pages.RunPath: site.Run, pages.BadgePath: site.Badge} {
		router.Match([]string{http.MethodGet, http.MethodHead}, path+"*", echo.WrapHandler(handler))
	}
}
