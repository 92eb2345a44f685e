package cluster

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/berth-scheduler/berth/test/internal/process"
)

// BerthOptions vary `berth run`. The zero value serves default-scheduler as the admin, with an embedded log and no election.
type BerthOptions struct {
	// Config is the YAML of a KubeSchedulerConfiguration's top-level fields; see SchedulerConfig.
	Config string
	// Kubeconfig replaces the admin's.
	Kubeconfig string
	// DataDir replaces a new, empty folder.
	DataDir string
	// NATSURL moves the log to external servers.
	NATSURL string
	// Shadow adds --shadow.
	Shadow bool
	// Args are further arguments, and Env further variables.
	Args, Env []string
	// Package is the main package of a custom build, in place of ./cmd/berth.
	Package string
}

// Berth is `berth run` as a process. After Kill or Stop, Start runs it again on the same log.
type Berth struct {
	*Server
	// Addr is where it listens.
	Addr    string
	DataDir string
	Log     *Log
}

// StartBerth starts Berth and waits until /healthz answers.
func (c *Cluster) StartBerth(options BerthOptions) *Berth {
	c.t.Helper()
	berth := c.NewBerth(options)
	berth.Start()
	return berth
}

// NewBerth prepares Berth, for a test that edits Spec before Start, or calls Launch because it expects a refusal.
func (c *Cluster) NewBerth(options BerthOptions) *Berth {
	c.t.Helper()
	config, err := SchedulerConfig(options.Config, cmp.Or(options.Kubeconfig, c.Kubeconfig))
	c.must(err)
	berth := &Berth{Addr: c.FreeAddr(), DataDir: cmp.Or(options.DataDir, filepath.Join(c.TempDir(), "data"))}
	args := []string{"run", "--config", c.WriteFile("berth.yaml", config), "--data-dir", berth.DataDir, "--listen", berth.Addr}
	if options.NATSURL != "" {
		args = append(args, "--nats-url", options.NATSURL)
	}
	if options.Shadow {
		args = append(args, "--shadow")
	}
	program := Build(c.t, cmp.Or(options.Package, "./cmd/berth"))
	berth.Server = c.newServer("http://"+berth.Addr+"/healthz", program, append(args, options.Args...))
	berth.Spec.Env = options.Env
	berth.Log = c.CheckLog(cmp.Or(options.NATSURL, berth.DataDir))
	berth.Log.program, berth.Log.Shadow = program, options.Shadow
	c.berths = append(c.berths, berth)
	return berth
}

// WaitReady waits until /readyz answers.
func (b *Berth) WaitReady() {
	b.cluster.t.Helper()
	b.WaitURL("http://" + b.Addr + "/readyz")
}

// Log is a log that is checked at the end of the test.
type Log struct {
	// From is what follows --from, and Args is whatever else a reader needs, such as credentials.
	From string
	Args []string
	// Shadow logs have no decisions to replay.
	Shadow bool
	// Unverifiable turns the check round, for a log that is damaged or was never written: `berth verify` must fail.
	Unverifiable bool

	cluster *Cluster
	program string
}

// CheckLog has a log checked at the end of the test. NewBerth calls it; so does a test that runs Berth in its own way.
func (c *Cluster) CheckLog(from string) *Log {
	c.t.Helper()
	if i := slices.IndexFunc(c.logs, func(log *Log) bool { return log.From == from }); i >= 0 {
		return c.logs[i]
	}
	log := &Log{From: from, cluster: c, program: Build(c.t, "./cmd/berth")}
	c.logs = append(c.logs, log)
	return log
}

// Run runs a reading command of berth on the log, such as Run("explain", "p", "-o", "json").
func (l *Log) Run(args ...string) process.Result {
	l.cluster.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	result, err := process.Run(ctx, l.program, slices.Concat(args, []string{"--from", l.From}, l.Args)...)
	if err != nil {
		l.cluster.t.Error(err)
	}
	return result
}
