package app

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

func (a *App) pageRoutes(router *echo.Echo) {
	router.GET(web.AssetPath+"*", echo.WrapHandler(http.HandlerFunc(web.Assets)))
}
