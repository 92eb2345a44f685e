package main

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

// programs holds the paths of those that the chosen sides need.
type programs struct {
	berth, measure, nullBinder, kubeScheduler string
}

func findPrograms(ctx context.Context, dir string, sides []string) (programs, error) {
	var p programs
	var berthErr, measureErr, binderErr, peerErr error
	p.berth, berthErr = tools.Build(ctx, "./cmd/berth", dir)
	p.measure, measureErr = tools.Build(ctx, "./test/bench/measure", dir)
	if slices.Contains(sides, nullBinder) {
		p.nullBinder, binderErr = tools.Build(ctx, "./test/bench/nullbinder", dir)
	}
	if slices.Contains(sides, kubeScheduler) {
		p.kubeScheduler, peerErr = tools.Find(ctx, kubeScheduler)
	}
	return p, errors.Join(berthErr, measureErr, binderErr, peerErr)
}

// sideProcess is one side at work on a cluster.
type sideProcess struct {
	*process.Process
	addr, dataDir string
}

// startSide gives both schedulers one configuration: the defaults, without leader election or a client-side rate limit.
func (b bench) startSide(side, kubeconfig, dir string) (sideProcess, error) {
	s := sideProcess{dataDir: filepath.Join(dir, "data")}
	config, err := cluster.SchedulerConfig("", kubeconfig)
	if err != nil {
		return s, err
	}
	configFile := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		return s, errors.WithStack(err)
	}
	s.addr, err = process.FreeAddr()
	if err != nil {
		return s, err
	}
	spec := process.Spec{LogFile: filepath.Join(dir, "output")}
	switch side {
	case kubeScheduler:
		spec.Path = b.programs.kubeScheduler
		spec.Args = append(cluster.SecureServing(s.addr), "--config", configFile, "--authorization-always-allow-paths=/metrics")
	case nullBinder:
		spec.Path = b.programs.nullBinder
		spec.Args = []string{"--kubeconfig", kubeconfig, "--victims", strconv.Itoa(b.victims)}
	default:
		spec.Path = b.programs.berth
		spec.Args = []string{"run", "--config", configFile, "--data-dir", s.dataDir, "--listen", s.addr}
	}
	s.Process, err = process.Start(spec)
	return s, err
}

// decisions returns kube-scheduler's attempts and the time that it spent deciding, by its own metric.
func (s sideProcess) decisions(ctx context.Context) (count, seconds float64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+s.addr+"/metrics", nil)
	if err != nil {
		return 0, 0, errors.WithStack(err)
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, 0, errors.WithStack(err)
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, 0, errors.WithStack(err)
	}
	value := func(suffix string) (float64, error) {
		_, rest, _ := strings.Cut(string(metrics), "\nscheduler_scheduling_algorithm_duration_seconds_"+suffix+" ")
		figure, _, _ := strings.Cut(rest, "\n")
		return strconv.ParseFloat(figure, 64)
	}
	count, countErr := value("count")
	seconds, sumErr := value("sum")
	return count, seconds, errors.Wrap(errors.Join(countErr, sumErr), "reading kube-scheduler's metrics")
}
