package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
	"net/url"
	"path"
)

//go:embed page
var page embed.FS

//go:embed page/index.html
var document []byte

// views are the paths of the page's views, which page/stage.js maps to their code.
var views = []string{"summary", "evictions", "log", "workloads", "workload", "whatif", "plan", "cluster", "node", "pods", "pod", "pending", "gang"}

// The system's table of media types may be wrong or absent, and a browser runs no module of the wrong type.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// addSlash is in the document only at the root. A proxy that strips a prefix shows the root as /berth and as /berth/, and
// the server cannot tell which. Relative addresses work only from the second, so no file can be loaded to do this.
const addSlash = `if (!location.pathname.endsWith("/")) { stop(); location.replace(location.pathname + "/" + location.search + location.hash); }`

// scriptSource names an inline script in a content security policy.
func scriptSource(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// servePage gives every view the same document. The files hold nothing of the cluster's, so they need no token.
func servePage(mux *http.ServeMux) {
	for _, view := range views {
		mux.HandleFunc("GET /"+view, func(w http.ResponseWriter, _ *http.Request) { send(w, ".html", document) })
		mux.HandleFunc("GET /"+view+"/{$}", func(w http.ResponseWriter, r *http.Request) {
			// http.Redirect would make the address absolute, and lose a proxy's prefix.
			w.Header().Set("Location", (&url.URL{Path: "../" + view, RawQuery: r.URL.RawQuery}).String())
			w.WriteHeader(http.StatusFound)
		})
	}
	root := bytes.Replace(document, []byte("<title>"), []byte("<script>"+addSlash+"</script>\n<title>"), 1)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { send(w, ".html", root) })
	mux.HandleFunc("GET /page/{file...}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) })
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	data, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	send(w, path.Ext(name), data)
}

func send(w http.ResponseWriter, extension string, data []byte) {
	w.Header().Set("Content-Type", mediaTypes[extension])
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = w.Write(data)
}
