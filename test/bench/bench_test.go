package main

import (
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/tools"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

// runBench runs one round at a tiny size, and reads the results back.
func runBench(t *testing.T, args ...string) *report {
	t.Helper()
	o, err := parse(append([]string{"-nodes=20", "-pods=40", "-latency-pods=4", "-rounds=1", "-tries=1", "-merge", "-out", t.TempDir()}, args...))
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
	return r
}

func wantFigures(t *testing.T, got figures, names ...measure) {
	t.Helper()
	for _, name := range names {
		if got[name] <= 0 {
			t.Errorf("%s is missing from %s", name, got)
		}
	}
}

func TestBothSchedulersAreMeasuredOnACluster(t *testing.T) {
	t.Parallel()
	for _, side := range []string{kubeScheduler, berth} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			got := runBench(t, "-workloads=mixed", "-sides="+side).find("mixed", side).Median
			wantFigures(t, got, podsPerSecond, cpuSeconds, peakMiB, p99Millis)
			if side == kubeScheduler {
				wantFigures(t, got, decisionsPerSecond)
			}
			if got[podsBound] != 40 || got[eventsWritten] < 40 {
				t.Errorf("want a binding and an Event for each of 40 pods, got %s", got)
			}
		})
	}
}

func TestTheNullBinderPreemptsWithoutOvercommitting(t *testing.T) {
	t.Parallel()
	got := runBench(t, "-workloads=preemption", "-sides=null-binder").find("preemption", nullBinder).Median
	if got[podsBound] != 4 {
		t.Errorf("got %s", got)
	}
}

func TestEveryWorkloadCanBeScheduled(t *testing.T) {
	t.Parallel()
	trace := writeTrace(t, "p,1000,1024,1,T4|V100\nq,1000,1024,1,T4\n")
	r := runBench(t, "-sides=growth", "-workloads=mixed,volumes,statefulsets,namespaces,deployment,basic,distinct,spread,antiaffinity,preemption,dra")
	exceptions := map[string]float64{"deployment": 160, "preemption": 4, "dra": 12}
	for _, result := range r.Results {
		wantFigures(t, result.Median, tenthCPUSeconds, cpuSeconds, tenthPeakMiB, peakMiB)
		if want := cmp.Or(exceptions[result.Workload], 40); result.Median[podsBound] != want {
			t.Errorf("%s: want %v pods bound, got %s", result.Workload, want, result.Median)
		}
	}
	got := runBench(t, "-sides=offline", "-workloads=openb", "-trace", trace).find(traceName, offline).Median
	wantFigures(t, got, decisionsPerSecond, verifiedPerSecond)
	if len(r.Results) != 11 || got[podsBound] != 1 {
		t.Errorf("%d workloads were run, and the trace gave %s", len(r.Results), got)
	}
}

// It is not parallel, since the core's side limits this whole process to one core.
func TestTheOtherSidesWithoutAClusterAreMeasured(t *testing.T) {
	program, err := tools.Build(t.Context(), "./cmd/berth", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := runBench(t, "-workloads=mixed,basic,mixed-huge", "-sides=baseline,newest,long-log,core", "-baseline", program, "-nodes=10", "-pods=20")
	wantFigures(t, r.find("basic", baseline).Median, decisionsPerSecond, baselineDecisionsPerSecond, baselineCPUSeconds)
	wantFigures(t, r.find("basic", newest).Median, decisionsPerSecond, baselineDecisionsPerSecond)
	wantFigures(t, r.find("mixed", longLog).Median, verifiedPerSecond, oneCoreVerifiedPerSecond)
	wantFigures(t, r.find("mixed-huge", coreOnly).Median, decisionsPerSecond, peakMiB, podsBound)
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
	_, err := readTrace(writeTrace(t, "p,much,1024,0,\n"), workload.Size{})
	if err == nil || !strings.Contains(err.Error(), "pod_list.csv, line 2, column cpu_milli") {
		t.Errorf("got %v", err)
	}
}

func TestReportGivesMediansAndRatios(t *testing.T) {
	r := &report{Machine: "<fast> & quiet"}
	for round, rate := range []float64{9000, 1260, 100} {
		r.add(result{Workload: "basic", Side: berth}, round, figures{podsPerSecond: rate})
		r.add(result{Workload: "basic", Side: kubeScheduler}, round, figures{podsPerSecond: 300, stoppedAfterPods: 1500})
	}
	for _, want := range []string{"| 3 | berth | 1,260 (4.2×) |", "| kube-scheduler, stopped after 1,500 pods | 300 |"} {
		if !strings.Contains(r.markdown(), want) {
			t.Errorf("want %q in\n%s", want, r.markdown())
		}
	}
	if err := xml.Unmarshal([]byte(r.plot()), new(struct{})); err != nil {
		t.Errorf("the plot is not XML: %v", err)
	}
}
