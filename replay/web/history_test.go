package web

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

func TestAFullSeriesKeepsItsTotalsAndPeaks(t *testing.T) {
	s := series{limit: 16, samples: []sample{{}}}
	for i := 1; i <= 1000; i++ {
		next := sample{seq: uint64(i), total: counts{Bound: i}}
		if i == 333 {
			next.pending, next.peak = 9, 9
		}
		s.add(next)
	}
	line := &timeline{Axis: axisEvents, To: store.Moment{Seq: 1000}}
	line.fill(s.samples, 2)
	first, second := line.Buckets[0], line.Buckets[1]
	if len(s.samples) > 16 || first.Bound+second.Bound != 1000 || first.Bound != int(first.Seq) || first.Pending != 9 || second.Pending != 0 {
		t.Errorf("%d samples give %+v", len(s.samples), line.Buckets)
	}
}

func TestAFullIndexForgetsOnlyWhatIsOldAndGone(t *testing.T) {
	r := podIndex{limit: 8, living: map[eventlog.Key]*indexedPod{}}
	for i := range uint64(100) {
		key := eventlog.Key{Name: fmt.Sprint("p", i)}
		r.follow(key, &projector.Pod{Object: &projector.Object{Ref: eventlog.Ref{Key: key}}, Value: &corev1.Pod{}}, i+1)
		if i > 0 {
			r.follow(key, nil, i+1)
		}
	}
	if len(r.all) > 8 || r.all[0].Name != "p0" || r.all[len(r.all)-1].Name != "p99" {
		t.Errorf("the index has %d pods, from %s", len(r.all), r.all[0].Name)
	}
}

func TestTheFunnelFollowsTheFiltersOrder(t *testing.T) {
	failing := func(plugins ...string) (node scheduler.NodeReport) {
		for _, plugin := range plugins {
			node.Failures, node.Reasons = append(node.Failures, scheduler.Failure{Plugin: plugin}), []string{"no"}
		}
		return node
	}
	got := funnelOf([]scheduler.NodeReport{failing("C"), failing("B", "C"), failing(), failing("A", "B"), failing("A")}, []string{"A", "B"})
	want := []stage{
		{Plugin: "A", Rejected: 2, Left: 3, Reasons: map[string]int{"no": 2}},
		{Plugin: "B", Rejected: 1, Left: 2, Reasons: map[string]int{"no": 1}},
		{Plugin: "C", Rejected: 1, Left: 1, Reasons: map[string]int{"no": 1}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
