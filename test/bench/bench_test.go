package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEverySideIsMeasured(t *testing.T) {
	o, err := parse([]string{"-workloads=spread", "-nodes=10", "-pods=40", "-latency-pods=4", "-rounds=1", "-merge", "-out", t.TempDir()})
	if err == nil {
		err = run(o)
	}
	if err != nil {
		t.Fatal(err)
	}
	r, err := openReport(o)
	if err != nil {
		t.Fatal(err)
	}
	for side, measures := range map[string][]measure{
		kubeScheduler: {podsPerSecond, cpuSeconds, peakMiB, p99Millis, eventsWritten, decisionsPerSecond},
		nullBinder:    {podsPerSecond, p50Millis},
		berth:         {podsPerSecond, cpuSeconds, peakMiB, p99Millis, eventsWritten},
		offline:       {decisionsPerSecond, verifiedPerSecond},
	} {
		got := r.find("spread", side).Median
		for _, name := range measures {
			if got[name] <= 0 || got[podsBound] != 40 {
				t.Errorf("%s lacks %s or a binding: %s", side, name, got)
			}
		}
	}
	if events := r.find("spread", berth).Median[eventsWritten]; events < 40 {
		t.Errorf("%v Events arrived for 40 pods", events)
	}
}

func TestTheNullBinderPreemptsWithoutOvercommitting(t *testing.T) {
	o, err := parse([]string{"-workloads=preemption", "-sides=null-binder", "-nodes=10", "-pods=40", "-rounds=1", "-out", t.TempDir()})
	if err == nil {
		err = run(o)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryWorkloadCanBeScheduled(t *testing.T) {
	trace := writeTrace(t, "p,1000,1024,1,T4|V100\nq,1000,1024,1,T4\n")
	o, err := parse([]string{"-sides=offline", "-nodes=20", "-pods=100", "-rounds=1", "-trace", trace, "-merge", "-out", t.TempDir()})
	if err == nil {
		err = run(o)
	}
	if err != nil {
		t.Fatal(err)
	}
	r, err := openReport(o)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]float64{"basic": 100, "distinct": 100, "spread": 100, "antiaffinity": 100, "openb": 1, "preemption": 10, "dra": 12} {
		if got := r.find(name, offline).Median[podsBound]; got != want {
			t.Errorf("%s: %v pods were bound, want %v", name, got, want)
		}
	}
}

func writeTrace(t *testing.T, pods string) string {
	t.Helper()
	dir := t.TempDir()
	for name, rows := range map[string]string{
		"node_list.csv": "sn,cpu_milli,memory_mib,gpu,model\nplain,8000,8192,0,\nturing,8000,8192,1,T4\n",
		"pod_list.csv":  "name,cpu_milli,memory_mib,num_gpu,gpu_spec\n" + pods,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(rows), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestABadTraceIsRefusedWithItsPlace(t *testing.T) {
	_, err := readTrace(writeTrace(t, "p,much,1024,0,\n"), 0)
	if err == nil || !strings.Contains(err.Error(), "pod_list.csv, line 2, column cpu_milli") {
		t.Errorf("got %v", err)
	}
}

func TestReportGivesMediansAndRatios(t *testing.T) {
	r, w := &report{Machine: "<fast> & quiet"}, workload{name: "basic"}
	for round, rate := range []float64{9000, 1260, 100} {
		r.add(w, berth, round, figures{podsPerSecond: rate})
		r.add(w, kubeScheduler, round, figures{podsPerSecond: 300})
	}
	if table := r.markdown(); !strings.Contains(table, "| berth | 3 | 1,260 (4.2×) |") {
		t.Errorf("got\n%s", table)
	}
	if err := xml.Unmarshal([]byte(r.plot()), new(struct{})); err != nil {
		t.Errorf("the plot is not XML: %v", err)
	}
}
