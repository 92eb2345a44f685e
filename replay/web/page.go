package web

import (
	"embed"
	"net/http"
	"path"
)

//go:embed page
var page embed.FS

// The system's table of media types may be wrong or absent, and a browser runs no module of the wrong type.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// servePage gives every view the same document. The files hold nothing of the cluster's, so they need no token.
func servePage(mux *http.ServeMux) {
	for _, view := range []string{"{$}", "cluster", "node", "pods", "pod", "pending"} {
		mux.HandleFunc("GET /"+view, func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	}
	mux.HandleFunc("GET /page/{file...}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) })
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	data, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = w.Write(data)
}
