package cluster

import (
	"context"
	"maps"
	"net"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/test/internal/process"
)

// Server is a program that a test can kill and start again. It is ended with the test, and its output is shown on failure.
type Server struct {
	// Process is the latest run.
	*process.Process
	// Spec may be changed between runs.
	Spec process.Spec

	cluster *Cluster
	health  string
}

// StartServer starts a program and, unless health is empty, waits until that URL answers 200.
func (c *Cluster) StartServer(health, path string, args ...string) *Server {
	c.t.Helper()
	server := c.newServer(health, path, args)
	server.Start()
	return server
}

func (c *Cluster) newServer(health, path string, args []string) *Server {
	spec := process.Spec{Path: path, Args: args, LogFile: filepath.Join(c.TempDir(), filepath.Base(path)+".log")}
	server := &Server{Spec: spec, cluster: c, health: health}
	c.servers = append(c.servers, server)
	return server
}

// Launch runs the program again, and does not wait for it.
func (s *Server) Launch() {
	s.cluster.t.Helper()
	if s.Process != nil && s.Running() {
		s.cluster.t.Fatalf("%s is still running", s.Name())
	}
	started, err := process.Start(s.Spec)
	s.cluster.must(err)
	s.Process = started
}

// Start runs the program again, and waits until it is healthy.
func (s *Server) Start() {
	s.cluster.t.Helper()
	s.Launch()
	if s.health != "" {
		s.WaitURL(s.health)
	}
}

// WaitURL waits until url answers 200.
func (s *Server) WaitURL(url string) {
	s.cluster.t.Helper()
	ctx, cancel := context.WithTimeout(s.cluster.t.Context(), Patience)
	defer cancel()
	s.cluster.must(s.WaitHTTP(ctx, url))
}

// WaitOutput waits until the program has printed text, in this run or an earlier one.
func (s *Server) WaitOutput(text string) {
	s.cluster.t.Helper()
	s.cluster.Eventually(func() error {
		if !strings.Contains(s.Output(), text) {
			return errors.Newf("%s has not printed %q", s.Name(), text)
		}
		return nil
	})
}

// WaitExit waits until the program ends by itself, and returns its exit status.
func (s *Server) WaitExit() int {
	s.cluster.t.Helper()
	s.cluster.Eventually(func() error {
		if s.Running() {
			return errors.Newf("%s is still running", s.Name())
		}
		return nil
	})
	return s.ExitCode()
}

// StartKubeScheduler starts the real kube-scheduler, with a configuration as SchedulerConfig takes it.
func (c *Cluster) StartKubeScheduler(config string, args ...string) *Server {
	c.t.Helper()
	full, err := SchedulerConfig(config, c.Kubeconfig)
	c.must(err)
	addr := c.FreeAddr()
	return c.StartServer("https://"+addr+"/readyz", c.find("kube-scheduler"),
		append(append(SecureServing(addr), "--config", c.WriteFile("kube-scheduler.yaml", full)), args...)...)
}

// StartControllers starts kube-controller-manager with only the named controllers,
// a comma-separated list such as "persistentvolume-binder-controller".
func (c *Cluster) StartControllers(controllers string, args ...string) *Server {
	c.t.Helper()
	addr := c.FreeAddr()
	return c.StartServer("https://"+addr+"/healthz", c.find("kube-controller-manager"),
		append(append(SecureServing(addr), "--kubeconfig", c.Kubeconfig, "--controllers", controllers, "--leader-elect=false",
			"--kube-api-qps=1000", "--kube-api-burst=1000", "--flex-volume-plugin-dir", c.TempDir()), args...)...)
}

// SecureServing is the flags with which a Kubernetes component listens on addr.
func SecureServing(addr string) []string {
	host, port, _ := net.SplitHostPort(addr)
	return []string{"--bind-address=" + host, "--secure-port=" + port}
}

// SchedulerConfig completes the YAML of a KubeSchedulerConfiguration's top-level fields, which may be empty.
// Unless they say otherwise, there is no leader election and no rate limit worth the name.
func SchedulerConfig(fields, kubeconfig string) (string, error) {
	var given map[string]any
	if err := yaml.Unmarshal([]byte(fields), &given); err != nil {
		return "", errors.Wrap(err, "reading the scheduler's configuration")
	}
	config := map[string]any{
		"apiVersion":     "kubescheduler.config.k8s.io/v1",
		"kind":           "KubeSchedulerConfiguration",
		"leaderElection": map[string]any{"leaderElect": false},
	}
	maps.Copy(config, given)
	connection := map[string]any{"kubeconfig": kubeconfig, "qps": 5000, "burst": 5000}
	if own, ok := given["clientConnection"].(map[string]any); ok {
		maps.Copy(connection, own)
	}
	config["clientConnection"] = connection
	text, err := yaml.Marshal(config)
	return string(text), errors.WithStack(err)
}
