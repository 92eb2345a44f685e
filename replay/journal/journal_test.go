package journal

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/source"
)

func sample(t *testing.T) *source.Source {
	t.Helper()
	pod := eventlog.Ref{Key: eventlog.Key{Namespace: "shop", Name: "p"}, UID: "1"}
	pending, _ := (&corev1.Pod{}).Marshal()
	bound, _ := (&corev1.Pod{Spec: corev1.PodSpec{NodeName: "n"}}).Marshal()
	log := &eventlog.Memory{}
	recording := store.NewRecording(log, eventlog.Position{})
	for i, body := range []eventlog.Body{
		&eventlog.Epoch{Mode: eventlog.ModeLive},
		&eventlog.Synced{},
		&eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpAdded, Ref: pod, Object: pending},
		&eventlog.Decision{Pod: pod, Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: "n"},
		&eventlog.Outcome{Decision: 4, Pod: pod.Key, Result: eventlog.ResultDone},
		&eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpChanged, Ref: pod, Object: bound},
		&eventlog.Epoch{Mode: eventlog.ModeLive}, // after a crash
		&eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpDeleted, Ref: pod},
		&eventlog.Synced{},
		&eventlog.Tick{},
		&eventlog.Epoch{Mode: eventlog.ModeLive}, // after a clean stop
	} {
		if err := recording.Add(t.Context(), eventlog.Event{Seq: uint64(i + 1), Time: time.Unix(int64(i+1), 0).UTC(), Body: body}); err != nil {
			t.Fatal(err)
		}
	}
	if err := recording.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return &source.Source{Kind: source.KindLog, Log: log}
}

func TestFiltersAndGaps(t *testing.T) {
	src, both := sample(t), []bool{false, true}
	for name, c := range map[string]struct {
		filter      Filter
		first, last uint64
		want        []uint64
		exact       []bool // of each gap
	}{
		"a node, with outcomes and deletions": {Filter{Node: "n"}, 1, 11, []uint64{4, 5, 6, 8}, both},
		"a pod and a type":                    {Filter{Pods: []eventlog.Key{{Namespace: "shop", Name: "p"}}, Types: []eventlog.Type{eventlog.TypeObserved}}, 1, 11, []uint64{3, 6, 8}, both},
		"another namespace":                   {Filter{Filter: filter.Filter{Namespace: "bank"}}, 1, 11, nil, both},
		"another kind":                        {Filter{Kinds: []eventlog.Kind{eventlog.KindNode}}, 1, 11, nil, both},
		"a range that ends in a gap":          {Filter{Filter: filter.Filter{Namespace: "shop"}}, 5, 6, []uint64{5, 6}, []bool{false}},
		"a range that begins in a gap":        {Filter{}, 11, 11, []uint64{11}, []bool{true}},
		"a range within a gap":                {Filter{}, 11, 10, nil, []bool{true}},
	} {
		var got []uint64
		var exact []bool
		for entry, err := range Read(t.Context(), src, c.first, c.last, c.filter) {
			if err != nil {
				t.Fatal(err)
			}
			if !entry.Filtered {
				got = append(got, entry.Sequence)
			}
			if entry.Gap != nil {
				exact = append(exact, entry.Gap.Exact)
			}
		}
		if !slices.Equal(got, c.want) || !slices.Equal(exact, c.exact) {
			t.Errorf("%s: events %v and gaps %v, want %v and %v", name, got, exact, c.want, c.exact)
		}
	}
}

// Rules revision 1 logged an object's last manager with every change.
func TestAnOlderLogsManagerIsNotBlamedForWhatLeavesNone(t *testing.T) {
	for change, want := range map[string]string{
		"disrupted: EvictionByEvictionAPI": "", "terminating": "", "on n1": "", "label a=b removed": "",
		"disrupted: TerminationByKubelet": "kubelet", "phase Running": "kubelet",
	} {
		if got := Author("kubelet", []string{change}); got != want {
			t.Errorf("%s: by %q, want %q", change, got, want)
		}
	}
}
