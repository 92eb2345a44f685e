// Package scenarios tests the core from text files and from random histories, with no cluster.
//
// A file in testdata is a list of commands, each followed by "----" and what it
// should print. "go test ./test/scenarios -rewrite" fills that in.
//
//	config            the body of a KubeSchedulerConfiguration; gates=(A=true) sets feature gates, and kubernetes=1.36 the release
//	apply [hold]      a YAML list of objects to add or replace; prints the decisions that follow
//	delete KIND NAME  NAME may be namespace/name; also takes hold
//	finish            carries out the decisions that hold left open
//	fail POD          ends the pod's open decision with a failure; also takes hold
//	restart           starts a new Epoch, after applying its list of objects if it has one; also takes hold
//	wait DURATION     lets time pass; also takes hold
//	fit               a YAML list with one pod; prints the result for every node
//
// An object needs no apiVersion. A node gets its hostname label and room for
// 110 pods. A pod may say "requests: {cpu: 1}" in its spec in place of containers.
// Every scenario ends with the checks of check_test.go.
package scenarios
