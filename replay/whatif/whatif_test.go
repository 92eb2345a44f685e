package whatif_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/scheduler"
)

func trace(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for i := range 20 {
		text.WriteString(node(fmt.Sprint("n", i), 4<<random.IntN(3)))
	}
	for i := range 20 {
		text.WriteString(pod(fmt.Sprint("old", i), 2, fmt.Sprintf("nodeName: n%d,", i)))
	}
	for i := range 80 {
		text.WriteString(pod(fmt.Sprint("p", i), 1+random.IntN(6), fmt.Sprintf("priority: %d,", 10*random.IntN(3))))
	}
	return text.String()
}

func TestClosedLoopGivesWhatSimulateGives(t *testing.T) {
	for seed := range uint64(8) {
		log, other := &eventlog.Memory{}, settings(t, packing)
		recorded := must(simulate.Run(t.Context(), objects(t, trace(seed)), settings(t, ""), scheduler.Options{}, log))
		want := must(simulate.Run(t.Context(), objects(t, trace(seed)), other, scheduler.Options{}, nil))
		for _, closed := range []bool{false, true} {
			if own := run(t, log, whatif.Options{ClosedLoop: closed}); own.Differs || own.Decisions != recorded.Decisions || own.Recorded != own.WhatIf {
				t.Fatalf("seed %d: under its own configuration: %+v", seed, own)
			}
		}
		report := run(t, log, whatif.Options{ClosedLoop: true, Core: scheduler.Options{Config: other}})
		got := recorded.Placements
		for _, p := range report.Pods {
			if delete(got, p.String()); p.WhatIf.Node != "" && !p.WhatIf.Preempted && !strings.HasPrefix(p.Name, "old") {
				got[p.String()] = p.WhatIf.Node
			}
		}
		if diff := cmp.Diff(want.Placements, got); diff != "" || report.Moved == 0 {
			t.Errorf("seed %d: %d moved; placements:\n%s", seed, report.Moved, diff)
		}
		if is := report.WhatIf; is.Bound != want.Bound || is.Pending != want.Unschedulable || is.Preempted != len(want.Preempted) {
			t.Errorf("seed %d: %+v, want %d bound, %d pending, %d preempted", seed, is, want.Bound, want.Unschedulable, len(want.Preempted))
		}
	}
}

func TestOpenLoopDecidesOnTheRecordedState(t *testing.T) {
	h := record(t, node("a", 4)+node("b", 4))
	h.create(pod("first", 1, "") + pod("second", 1, ""))
	report := run(t, h.log(), whatif.Options{Core: scheduler.Options{Config: settings(t, packing)}})
	expect(t, report, "second: b -> a")
	if len(report.Differences) != 1 || report.Recorded.NodesInUse != 2 || report.WhatIf.NodesInUse != 1 {
		t.Errorf("%+v", report)
	}
}

func TestRunTimeCountsFromTheSimulatedBinding(t *testing.T) {
	h := record(t, node("a", 4)+node("b", 4))
	h.create(pod("first", 4, "") + pod("second", 4, ""))
	h.after(60).delete("first")
	h.after(40).delete("second")
	h.after(20).create(pod("third", 4, ""))
	h.after(300).create(node("late", 1))
	report := run(t, h.log(), whatif.Options{ClosedLoop: true, Without: []string{"b"}})
	// second waits 60 s and runs for 100, so third, which comes at 120, waits until 160.
	expect(t, report, "second: b -> a")
	if wait := report.WhatIf.Wait; int(wait.Longest+0.5) != 60 || int(wait.Median+0.5) != 40 || report.Recorded.Wait.Longest > 1 {
		t.Errorf("waits are %+v, and were %+v", wait, report.Recorded.Wait)
	}
}

func TestAddedNodeSparesAVictimAndPlacesAPodThatWasDeletedPending(t *testing.T) {
	h := record(t, node("a", 4)+pod("low", 4, "nodeName: a,"))
	h.after(10).create(pod("urgent", 4, "priority: 100,"))
	h.after(10).create(pod("stuck", 4, ""))
	h.after(10).delete("stuck")
	h.after(10).create(pod("later", 4, ""))
	add := func([]eventlog.Object) ([]eventlog.Object, error) { return objects(t, node("big", 8)), nil }
	report := run(t, h.log(), whatif.Options{ClosedLoop: true, Add: add})
	expect(t, report, "later: pending -> big", "low: a preempted -> a", "stuck:  -> big", "urgent: a -> big")
	if !slices.ContainsFunc(report.Assumptions, func(s string) bool { return strings.Contains(s, "Recorded victims") && strings.Contains(s, "(1)") }) {
		t.Errorf("assumptions: %q", report.Assumptions)
	}
}

func TestRecordedVolumesDoNotPinAMovedPod(t *testing.T) {
	const storage = `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`
	const mount = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],"
	h := record(t, node("a", 4)+node("b", 4)+storage)
	h.create(pod("writer", 1, mount))
	h.after(10).create(pod("reader", 1, mount))
	expect(t, run(t, h.log(), whatif.Options{ClosedLoop: true, Without: []string{"a"}}), "reader: a -> b", "writer: a -> b")
}

func TestUnknownNodeIsRefused(t *testing.T) {
	h := record(t, node("a", 4))
	_, err := try(t, h.log(), whatif.Options{ClosedLoop: true, Without: []string{"typo"}})
	if err == nil || !strings.Contains(err.Error(), `no node "typo"`) {
		t.Errorf("got %v", err)
	}
}

func TestOpenLoopLeavesPendingAPodThatWouldNotHavePreempted(t *testing.T) {
	h := record(t, node("a", 4)+pod("low", 4, "nodeName: a,"))
	h.create(pod("urgent", 4, "priority: 100,"))
	other := settings(t, "profiles: [{plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}}}]")
	expect(t, run(t, h.log(), whatif.Options{Core: scheduler.Options{Config: other}}), "low: a preempted -> a", "urgent: a -> pending")
}

func TestAChangedClusterIsSetBesideAnUnchangedOne(t *testing.T) {
	h := record(t, node("a", 4)+node("b", 4))
	h.create(pod("first", 1, ""))
	h.after(10).Put(objects(t, pod("untried", 1, ""))[0])
	report := run(t, h.log(), whatif.Options{ClosedLoop: true, Without: []string{"a"}})
	expect(t, report, "first: a -> b", "untried: pending -> b")
	if drift := report.Unchanged; drift == nil || len(drift.Pods) != 1 || drift.Pods[0].Name != "untried" || drift.Bound != 2 {
		t.Errorf("unchanged: %+v", drift)
	}
}

func TestAnotherConfigurationIsSetBesideTheRecordedOne(t *testing.T) {
	h := record(t, node("a", 4)+node("b", 4)+node("c", 4))
	h.create(pod("first", 1, "") + pod("second", 1, ""))
	h.after(10).Put(objects(t, pod("untried", 1, ""))[0])
	report := run(t, h.log(), whatif.Options{ClosedLoop: true, Core: scheduler.Options{Config: settings(t, packing)}})
	if report.Unchanged == nil || report.Recorded.NodesInUse != 2 || report.Unchanged.NodesInUse != 3 || report.WhatIf.NodesInUse != 1 {
		t.Errorf("recorded %+v, unchanged %+v, what if %+v", report.Recorded, report.Unchanged, report.WhatIf)
	}
}

func TestADrainGoesOnWhenTheRecordMakesRoom(t *testing.T) {
	const owner = "labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}], name: "
	replica := func(name string) string { return strings.Replace(pod(name, 1, "nodeName: a,"), "name: ", owner, 1) }
	const budget = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}\n"
	h := record(t, node("a", 2)+node("b", 2)+replica("web-1")+replica("web-2")+budget+pod("filler", 2, "nodeName: b,"))
	h.after(10).create(node("tiny", 0))
	if blocked := run(t, h.log(), whatif.Options{Drain: []string{"a"}}); len(blocked.Blocked()) != 1 || blocked.WhatIf.Pending != 1 {
		t.Errorf("with no room: %+v", blocked)
	}
	h.after(60).delete("filler")
	h.after(60).delete("web-1")
	h.after(60).create(pod("late", 1, ""))
	report := run(t, h.log(), whatif.Options{Drain: []string{"a"}})
	// The recorded end of web-1 ends its replacement, which leaves room for the last pod.
	expect(t, report, "web-1: a -> b", "web-2: a -> b")
	if len(report.Blocked()) > 0 || report.WhatIf.Pending > 0 {
		t.Errorf("%+v", report)
	}
}

func TestAnOlderLogNamesWhatItLacksWhereThatMatters(t *testing.T) {
	logOf := func(revision uint32) eventlog.Log {
		h := &history{t: t, Scratch: must(simulate.NewScratch(projector.New(), scheduler.Options{})), memory: &eventlog.Memory{}}
		h.recording = store.NewRecording(h.memory, eventlog.Position{})
		h.Sink = func(e eventlog.Event) error { return h.recording.Add(t.Context(), e) }
		h.Now = time.Unix(1e9, 0).UTC()
		h.Emit(&eventlog.Epoch{Rules: revision, Mode: eventlog.ModeSimulated, Config: settings(t, "").Encode()})
		h.Emit(&eventlog.Synced{})
		h.create(node("a", 4) + node("b", 4) + pod("p", 1, ""))
		return h.log()
	}
	drain := whatif.Options{ClosedLoop: true, Without: []string{"a"}}
	for name, test := range map[string]struct {
		revision uint32
		options  whatif.Options
		named    string
	}{
		"an older log without a node":    {revision: 1, options: drain, named: "pods' readiness"},
		"an older log with other scores": {revision: 1, options: whatif.Options{Core: scheduler.Options{Config: settings(t, packing)}}},
		"an older log after an upgrade":  {revision: 1, options: whatif.Options{Core: scheduler.Options{Kubernetes: "1.37"}}, named: "declaredFeatures"},
		"a current log after an upgrade": {revision: scheduler.Rules, options: whatif.Options{Core: scheduler.Options{Kubernetes: "1.37"}}},
		"a current log without a node":   {revision: scheduler.Rules, options: drain},
	} {
		notes := strings.Join(run(t, logOf(test.revision), test.options).Assumptions, "\n")
		if strings.Contains(notes, "did not record these") != (test.named != "") || !strings.Contains(notes, test.named) {
			t.Errorf("%s:\n%s", name, notes)
		}
	}
}
