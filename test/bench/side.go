package main

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

func findPrograms(ctx context.Context, dir string, sides []string) (map[string]string, error) {
	programs := map[string]string{}
	for _, side := range sides {
		var err error
		switch side {
		case kubeScheduler:
			programs[side], err = tools.Find(ctx, side)
		case nullBinder:
			programs[side], err = tools.Build(ctx, "./test/bench/nullbinder", dir)
		default:
			programs[side], err = tools.Build(ctx, "./cmd/berth", dir)
		}
		if err != nil {
			return nil, err
		}
	}
	return programs, nil
}

// scheduler is one side at work.
type scheduler struct {
	*process.Process
	addr, dataDir string
}

// startSide gives both schedulers one configuration: the defaults, without leader election or a client-side rate limit.
func (b bench) startSide(side, kubeconfig, dir string) (scheduler, error) {
	s := scheduler{dataDir: filepath.Join(dir, "data")}
	config, err := cluster.SchedulerConfig("", kubeconfig)
	if err != nil {
		return s, err
	}
	configFile := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		return s, errors.WithStack(err)
	}
	if s.addr, err = process.FreeAddr(); err != nil {
		return s, err
	}
	args := map[string][]string{
		kubeScheduler: append(cluster.SecureServing(s.addr), "--config", configFile, "--authorization-always-allow-paths=/metrics"),
		nullBinder:    {"--kubeconfig", kubeconfig, "--victims", strconv.Itoa(b.victims)},
		berth:         {"run", "--config", configFile, "--data-dir", s.dataDir, "--listen", s.addr},
	}
	s.Process, err = process.Start(process.Spec{Path: b.programs[side], Args: args[side], LogFile: filepath.Join(dir, "output")})
	return s, err
}

// decisionRate is kube-scheduler's attempts for each second that it spent deciding, by its own metric.
func (s scheduler) decisionRate(ctx context.Context) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+s.addr+"/metrics", nil)
	if err != nil {
		return 0, errors.WithStack(err)
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, errors.WithStack(err)
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, errors.WithStack(err)
	}
	value := func(suffix string) (float64, error) {
		_, rest, _ := strings.Cut(string(metrics), "\nscheduler_scheduling_algorithm_duration_seconds_"+suffix+" ")
		figure, _, _ := strings.Cut(rest, "\n")
		return strconv.ParseFloat(figure, 64)
	}
	count, err1 := value("count")
	seconds, err2 := value("sum")
	return count / seconds, errors.Wrap(errors.Join(err1, err2), "reading kube-scheduler's metrics")
}
