package web

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net/http"
	"path"
	"slices"
)

// AssetPath is where a router must serve Assets.
const AssetPath = "/assets/"

var (
	//go:embed assets/style.css
	shellStyle []byte
	//go:embed assets/report.css
	reportStyle []byte
	//go:embed assets/pull.css
	pullStyle []byte
	//go:embed assets/icon.svg
	icon []byte

	stylesheet   = slices.Concat(shellStyle, reportStyle, pullStyle)
	assetVersion = fmt.Sprintf("%.6x", sha256.Sum256(slices.Concat(stylesheet, icon)))
)

// Assets serves the stylesheet and the icon.
func Assets(w http.ResponseWriter, r *http.Request) {
	var contentType string
	var content []byte
	switch path.Base(r.URL.Path) {
	case "style.css":
		contentType, content = "text/css; charset=utf-8", stylesheet
	case "icon.svg":
		contentType, content = "image/svg+xml", icon
	default:
		NotFound(w, r)
		return
	}
	Protect(w.Header())
	// During an upgrade, a replica can be asked for another's version.
	if r.URL.Query().Get("v") == assetVersion {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(content)
}
