package incident

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/words"
)

// mostEarlierEvents bounds the stretch before, so that a comparison does not double the cost of a long summary.
const mostEarlierEvents = 200_000

// Waits is how long the pods that were bound in a stretch had waited since they were created, or since their last gate was lifted.
type Waits struct {
	From          time.Time `json:"from"`
	To            time.Time `json:"to"`
	Pods          int       `json:"pods"`
	MedianSeconds float64   `json:"medianSeconds"`
	P99Seconds    float64   `json:"p99Seconds"`
	MaxSeconds    float64   `json:"maxSeconds"`
}

func (w *Waits) String() string {
	seconds := func(s float64) string { return lengthText(time.Duration(s * float64(time.Second))) }
	if w.Pods == 0 {
		return "no pod bound"
	}
	return fmt.Sprintf("median %s, p99 %s of %s", seconds(w.MedianSeconds), seconds(w.P99Seconds), words.Plural(w.Pods, "pod"))
}

// waitTimer measures waits.
type waitTimer struct {
	query   *Query
	waiting map[types.UID]time.Time // since when
	waits   []time.Duration
	longest time.Duration
	slowest eventlog.Key
	first   time.Time // of the walk's first event
}

func (t *waitTimer) begin(state *projector.State) {
	t.waiting = map[types.UID]time.Time{}
	for pod := range state.Pods() {
		if pod.Value.Spec.NodeName == "" && !ending(pod) {
			t.waiting[pod.UID] = createdBy(pod, state.Time())
		}
	}
}

// createdBy is for a pod whose arrival the walk did not see. Its own timestamp has only whole seconds, and may be missing.
func createdBy(pod *projector.Pod, seen time.Time) time.Time {
	created := pod.Value.CreationTimestamp.Time
	if !created.IsZero() && created.Before(seen) {
		return created
	}
	return seen
}

func (t *waitTimer) visit(s *step) bool {
	if t.first.IsZero() {
		t.first = s.Time
	}
	switch {
	case s.podBound():
		t.measure(s)
	case s.podEnded():
		delete(t.waiting, s.observed.UID)
	case s.pod == nil || s.pod.Value.Spec.NodeName != "" || ending(s.pod):
	case s.oldPod == nil && s.late():
		t.waiting[s.observed.UID] = createdBy(s.pod, s.Time)
	case s.oldPod == nil || len(s.oldPod.Value.Spec.SchedulingGates) > 0:
		t.waiting[s.observed.UID] = s.Time
	}
	return true
}

func (t *waitTimer) measure(s *step) {
	since, known := t.waiting[s.observed.UID]
	delete(t.waiting, s.observed.UID)
	pod := s.pod.Value
	if !known || s.late() || !t.query.Pods.Matches(s.pod.Key, pod.Labels) || !t.query.Node.Matches(pod.Spec.NodeName) {
		return
	}
	wait := s.Time.Sub(since)
	t.waits = append(t.waits, wait)
	if wait >= t.longest {
		t.longest = wait
		t.slowest = s.pod.Key
	}
}

func (t *waitTimer) result(from, to time.Time) *Waits {
	w := &Waits{From: from, To: to, Pods: len(t.waits), MaxSeconds: t.longest.Seconds()}
	if w.Pods == 0 {
		return w
	}
	slices.Sort(t.waits)
	percentile := func(percent int) float64 { return t.waits[(w.Pods*percent+99)/100-1].Seconds() }
	w.MedianSeconds = percentile(50)
	w.P99Seconds = percentile(99)
	return w
}

// earlierWaits measures the stretch of the same length that ends just before event next. It returns nil if the log has none of it.
func earlierWaits(ctx context.Context, log eventlog.Log, query *Query, next uint64, c *coverage.Coverage) (*Waits, error) {
	oldest := c.Log.Oldest
	if next <= oldest.Seq+1 || !c.From.After(oldest.Time) {
		return nil, nil
	}
	from := c.From.Add(-c.To.Sub(c.From))
	before := oldest.Seq
	if from.After(oldest.Time) {
		seq, err := eventlog.SeqAt(ctx, log, from)
		if err != nil {
			return nil, err
		}
		before = min(max(before, seq), next-1)
	} else {
		from = oldest.Time
	}
	shortened := next-1-before > mostEarlierEvents
	if shortened {
		before = next - 1 - mostEarlierEvents
	}
	timer := &waitTimer{query: query}
	if _, err := walk(ctx, log, before+1, next-1, timer); err != nil {
		return nil, err
	}
	if shortened {
		from = timer.first
	}
	return timer.result(from, c.From), nil
}
