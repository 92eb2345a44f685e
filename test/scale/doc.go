// Package scale measures a real `berth run` at full size and over time: takeover, restart,
// steady churn under retention, and the log's bytes for each pod. Benchmarks only report; none asserts a time.
//
//	go test ./test/scale -run '^$' -bench . -benchtime 1x -timeout 30m
//
// The sizes are flags, which `go test ./test/scale -args -help` lists. Memory is read from /proc, so it needs Linux.
package scale
