// Package devices tests Dynamic Resource Allocation against a real API server,
// and measures it beside kube-scheduler. It holds only tests.
package devices
