// Package api serves package tenant's explanations as an aggregated Kubernetes API, and has the client for it.
//
// The API server authenticates a user, and passes the request on with its own client certificate and the user's name in
// headers. frontproxy.go checks that certificate before it believes a header. read.go then asks the API server whether
// the user may get the explanation, waits for a turn (limits.go), reads the log, and logs the read.
//
// Discovery needs neither the log nor a turn, because no namespace can be deleted while an aggregated API fails it.
//
// k8s.io/apiserver has a server for such APIs, but it is far larger than this one read-only route. The names here may
// change between releases.
package api
