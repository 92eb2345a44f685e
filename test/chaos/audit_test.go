package chaos

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// history is told every version of every pod, so it sees a node that is overfull even for a moment.
type history struct {
	t       *testing.T
	nodeOf  map[string]string
	filled  map[string]int
	anchors []replay.Anchor // of every pod that was ever bound
	evicted map[types.UID]bool
	// evictedUnbound had room reserved, and lost it to a more important pod before their binding landed.
	evictedUnbound int
}

func newHistory(t *testing.T) *history {
	return &history{t: t, nodeOf: map[string]string{}, filled: map[string]int{}, evicted: map[types.UID]bool{}}
}

func (h *history) see(pod *corev1.Pod, deleted bool) {
	node := pod.Spec.NodeName
	if node != "" && h.nodeOf[pod.Name] == "" {
		anchor, ok := replay.AnchorOf(pod)
		if !ok {
			h.t.Errorf("%s was bound with no annotation", pod.Name)
		}
		h.nodeOf[pod.Name], h.anchors = node, append(h.anchors, anchor)
		if h.filled[node]++; h.filled[node] > podsPerNode {
			h.t.Errorf("%s is overcommitted at version %s, by %s", node, pod.ResourceVersion, pod.Name)
		}
	}
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }) {
		h.evicted[pod.UID] = true
	}
	switch {
	case deleted && node == "":
		h.evicted[pod.UID] = true
		h.evictedUnbound++
	case deleted:
		h.filled[node]--
	}
}

// audit settles the load and holds all that happened to the pods against the log. An annotation has its
// frame's hash, which a binder learns only with the ack: so each that matches is an acknowledged frame that was kept.
func (l *load) audit(log *cluster.Log) {
	t := l.t
	t.Helper()
	l.settle()
	src, err := source.OpenLog(t.Context(), log.From, stream.Remote{})
	must(t, err)
	defer src.Close()
	l.compare(src.Log)
}

// compare is audit for a load that is settled.
func (l *load) compare(log eventlog.Log) {
	t := l.t
	t.Helper()
	result, err := replay.Verify(t.Context(), log, replay.VerifyOptions{Anchors: l.history.anchors})
	must(t, err)
	if !result.OK {
		t.Fatalf("the log does not verify: %v", result.Problem)
	}
	if result.Anchors.Matched != len(l.history.anchors) {
		t.Errorf("the log has the bindings of %d pods of %d", result.Anchors.Matched, len(l.history.anchors))
	}
	found := readAccount(t, log)
	for uid := range l.history.evicted {
		if !found.victims[uid] {
			t.Errorf("the pod %s was evicted by no decision", uid)
		}
	}
	t.Logf("%d pods bound and %d evicted, in %d events of %d epochs; %d decisions were open at a takeover",
		result.Anchors.Matched, len(l.history.evicted), result.Events, found.epochs, found.inherited)
}

// account is what a log says was done.
type account struct {
	victims           map[types.UID]bool
	epochs, inherited int
}

func readAccount(t *testing.T, log eventlog.Log) account {
	a := account{victims: map[types.UID]bool{}}
	open, bound := map[uint64]*eventlog.Decision{}, map[types.UID]uint64{}
	for e, err := range eventlog.Events(t.Context(), log, eventlog.Position{}) {
		must(t, err)
		switch body := e.Body.(type) {
		case *eventlog.Epoch:
			a.epochs, a.inherited = a.epochs+1, a.inherited+len(open)
		case *eventlog.Decision:
			if body.Action == eventlog.ActionBind || body.Action == eventlog.ActionPreempt {
				open[e.Seq] = body
			}
			for _, victim := range body.Victims {
				a.victims[victim.UID] = true
			}
		case *eventlog.Outcome:
			if d := open[body.Decision]; d != nil && d.Action == eventlog.ActionBind && body.Result == eventlog.ResultDone {
				if earlier := bound[d.Pod.UID]; earlier != 0 {
					t.Errorf("decisions %d and %d both bound %s", earlier, body.Decision, d.Pod.Key)
				}
				bound[d.Pod.UID] = body.Decision
			}
			delete(open, body.Decision)
		}
	}
	return a
}
