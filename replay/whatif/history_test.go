package whatif_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

const packing = "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func node(name string, cpu int) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s}}, status: {allocatable: {cpu: %d, memory: %[2]dGi, pods: 110}}}\n", name, cpu)
}

func pod(name string, cpu int, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s containers: [{name: c, image: i, resources: {requests: {cpu: %d, memory: %[3]dGi}}}]}}\n", name, spec, cpu)
}

func objects(t *testing.T, text string) []eventlog.Object {
	t.Helper()
	return must(manifest.Read([]string{"-"}, strings.NewReader(text))).Objects
}

func settings(t *testing.T, fields string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"+fields), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(config.Load(config.Source{File: path}, scheduler.Registry{}.Catalog()))
}

// history records a run in which time passes.
type history struct {
	t *testing.T
	*simulate.Scratch
	memory    *eventlog.Memory
	recording *store.Recording
}

func record(t *testing.T, cluster string) *history {
	t.Helper()
	h := &history{t: t, Scratch: must(simulate.NewScratch(projector.New(), scheduler.Options{})), memory: &eventlog.Memory{}}
	h.recording = store.NewRecording(h.memory, eventlog.Position{})
	h.Sink = func(e eventlog.Event) error { return h.recording.Add(t.Context(), e) }
	return must(h, h.Begin(settings(t, ""), objects(t, cluster)))
}

func (h *history) after(seconds int) *history {
	h.Now = h.Now.Add(time.Duration(seconds) * time.Second)
	return h
}

func (h *history) create(text string) {
	for _, object := range objects(h.t, text) {
		h.Put(object)
	}
	h.DecideReady(h.t.Context(), func(*eventlog.Decision) {})
}

func (h *history) delete(name string) {
	h.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: name})
	h.DecideReady(h.t.Context(), func(*eventlog.Decision) {})
}

func (h *history) log() eventlog.Log {
	return must(must(h.memory, h.Err()), h.recording.Flush(h.t.Context()))
}

func try(t *testing.T, log eventlog.Log, options whatif.Options) (*whatif.Report, error) {
	t.Helper()
	options.First, options.Last = 1, must(store.RangeOf(t.Context(), log)).Newest.Seq
	return whatif.Run(t.Context(), &source.Source{Kind: source.KindLog, Log: log}, options)
}

func run(t *testing.T, log eventlog.Log, options whatif.Options) *whatif.Report {
	t.Helper()
	return must(try(t, log, options))
}

// expect lists every pod whose fate differs, as "name: recorded -> what if".
func expect(t *testing.T, report *whatif.Report, want ...string) {
	t.Helper()
	describe := func(f whatif.Fate) string {
		switch {
		case f.Pending:
			return "pending"
		case f.Preempted:
			return f.Node + " preempted"
		}
		return f.Node
	}
	var got []string
	for _, p := range report.Pods {
		got = append(got, p.Name+": "+describe(p.Recorded)+" -> "+describe(p.WhatIf))
	}
	if diff := cmp.Diff(want, got); diff != "" || !report.Differs {
		t.Errorf("differs: %v; fates:\n%s", report.Differs, diff)
	}
}
