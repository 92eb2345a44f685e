package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/lists"
)

// firstQuiet is the silence that ends a burst. It outlasts the 100 seconds between the taints of a zone that is mostly down.
const firstQuiet = 3 * time.Minute

// mostSplit is the most workloads of one burst that get a line each.
const mostSplit = 5

// occurrence is one thing that happened to one node, pod or workload.
type occurrence struct {
	store.Moment
	late     bool // it was found after a period in which nothing was recording
	node     string
	place    Place
	workload Workload
	pod      eventlog.Ref
	detail   string
	eviction *Eviction
}

// burst is occurrences of one thread, oldest first. It becomes one line.
type burst []occurrence

func (b burst) last() *occurrence { return &b[len(b)-1] }

func (b burst) nodes() nodeSet {
	nodes := nodeSet{}
	for i := range b {
		if b[i].node != "" {
			nodes[b[i].node] = b[i].place
		}
	}
	return nodes
}

func (b burst) workloads() []Share {
	counts := map[eventlog.Key]int{}
	for i := range b {
		if b[i].workload.Name != "" {
			counts[b[i].workload.Key]++
		}
	}
	named := make(map[string]int, len(counts))
	for key, n := range counts {
		named[key.String()] = n
	}
	return sharesOf(named)
}

// byWorkload splits a burst that has few workloads, and leaves any other whole. Pods without a controller stay together.
func (b burst) byWorkload() []burst {
	parts := lists.GroupBy(b, func(o occurrence) Workload {
		if o.workload.Kind == kindPod {
			return Workload{Kind: kindPod}
		}
		return o.workload
	})
	if len(parts) > mostSplit {
		return []burst{b}
	}
	return parts
}

// threadID is a topic, and what tells its lines apart: a cause, a taint or a reason.
type threadID struct {
	topic Topic
	key   string
}

// thread is all the occurrences of one kind, such as the evictions by the kubelet.
type thread struct {
	threadID
	all    burst
	quiet  time.Duration
	bursts []burst
}

// cut ends a burst at each silence. At first, workloads also get lines of their own.
func (t *thread) cut() {
	t.bursts = nil
	start := 0
	for i := 1; i <= len(t.all); i++ {
		if i < len(t.all) && t.all[i].Time.Sub(t.all[i-1].Time) <= t.quiet {
			continue
		}
		whole := t.all[start:i]
		if t.quiet == firstQuiet && slices.Contains(topicsByWorkload, t.topic) {
			t.bursts = append(t.bursts, whole.byWorkload()...)
		} else {
			t.bursts = append(t.bursts, whole)
		}
		start = i
	}
}

// timeline gathers occurrences, and fits them into a number of lines.
type timeline struct {
	threads []*thread // in the order in which they began
	byID    map[threadID]*thread
}

func (tl *timeline) add(topic Topic, key string, o occurrence) {
	id := threadID{topic: topic, key: key}
	t := tl.byID[id]
	if t == nil {
		if tl.byID == nil {
			tl.byID = map[threadID]*thread{}
		}
		t = &thread{threadID: id, quiet: firstQuiet}
		tl.byID[id] = t
		tl.threads = append(tl.threads, t)
	}
	t.all = append(t.all, o)
}

// cut cuts every thread, and counts the bursts.
func (tl *timeline) cut() (bursts int) {
	for _, t := range tl.threads {
		t.cut()
		bursts += len(t.bursts)
	}
	return bursts
}

// total counts the occurrences of a topic.
func (tl *timeline) total(topic Topic) (occurrences int) {
	for _, t := range tl.threads {
		if t.topic == topic {
			occurrences += len(t.all)
		}
	}
	return occurrences
}

// draft is a line that has no words yet.
type draft struct {
	threadID
	burst
}

// fit returns at most limit drafts, the most important first, and those that it left out. A limit of 0 takes all.
// If any are left out, one line of the limit stays free to say so.
func (tl *timeline) fit(limit int) (kept, omitted []draft) {
	lines := tl.cut()
	for limit > 0 && lines > max(limit, len(tl.threads)) {
		longest := slices.MaxFunc(tl.threads, func(a, b *thread) int { return len(a.bursts) - len(b.bursts) })
		lines -= len(longest.bursts)
		longest.quiet *= 2
		longest.cut()
		lines += len(longest.bursts)
	}
	drafts := tl.byImportance()
	if limit == 0 || len(drafts) <= limit {
		return drafts, nil
	}
	return drafts[:limit-1], drafts[limit-1:]
}

// byImportance ranks each further line of a topic lower, so that a hundred reasons cannot push out the one rollout.
func (tl *timeline) byImportance() []draft {
	type ranked struct {
		draft
		rank int
	}
	var all []ranked
	for _, t := range tl.threads {
		for _, b := range t.bursts {
			all = append(all, ranked{draft: draft{threadID: t.threadID, burst: b}})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return len(b.burst) - len(a.burst) })
	earlier := map[Topic]int{}
	for i := range all {
		topic := all[i].topic
		all[i].rank = slices.Index(topicsByImportance, topic) + 2*earlier[topic]
		earlier[topic]++
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	return lists.Map(all, func(r ranked) draft { return r.draft })
}
