// Package deploy tests what ships beside the program: the Helm chart, docker-compose.yml, the examples and the demo.
// There is no container engine or kubelet in these tests, so each runs a container's command line as a local process.
// test/containers runs the containers themselves.
package deploy
