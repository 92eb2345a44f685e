package storage_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodevolumelimits"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumebinding"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumerestrictions"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumezone"
	st "github.com/berth-scheduler/berth/scheduler/internal/storage/storagetest"
)

type plugin interface {
	framework.FilterPlugin
	framework.Waker
}

func volumePlugins(t testing.TB) map[string]plugin {
	args := &config.Args{VolumeLimits: config.VolumeLimitsArgs{Defaults: map[string]int32{plugins.AWSEBSDriverName: 1}}}
	built := map[string]plugin{}
	for name, build := range map[string]func(framework.Settings) (framework.Plugin, error){
		volumerestrictions.Name: volumerestrictions.New, nodevolumelimits.Name: nodevolumelimits.New,
		volumebinding.Name: volumebinding.New, volumezone.Name: volumezone.New,
	} {
		p, err := build(framework.Settings{Args: args})
		if err != nil {
			t.Fatal(err)
		}
		built[name] = p.(plugin)
	}
	return built
}

// rejections maps each node's name to the story of its rejection, or to "".
func rejections(t *testing.T, p plugin, in framework.Input) map[string]string {
	filtering, byNode := p.PreFilter(in), map[string]string{}
	for _, node := range in.Cluster.Nodes {
		byNode[node.Name] = filtering.Reject
		if filtering.Filter == nil {
			continue
		}
		if code := filtering.Filter.Check(node); code != framework.Pass {
			detail := filtering.Filter.Explain(node, code)
			if detail.Text == "" || detail.Fix == "" || detail.Effort <= 0 || len(filtering.Filter.Reasons(code)) == 0 {
				t.Fatalf("code %d is explained as %+v", code, detail)
			}
			byNode[node.Name] = detail.Text
		}
	}
	return byNode
}

// rememberedRejection is what the core may keep of a KeyedFilter's answers.
type rememberedRejection struct {
	plugin plugin
	key    string
	slot   int32
}

// checkShortcuts holds each way in which the core may skip a node against the rejections of a cluster without caches.
func checkShortcuts(p plugin, in framework.Input, want map[string]string, remembered map[rememberedRejection]bool) (fault string) {
	filtering := p.PreFilter(in)
	bulk, ok := filtering.Filter.(framework.BulkFilter)
	if !ok {
		return ""
	}
	nodes := in.Cluster.AllNodes()
	sifted := bulk.Sift(cluster.Set{Cluster: in.Cluster, Slots: slices.Clone(nodes.Slots)})
	rejection := rememberedRejection{plugin: p}
	if keyed, ok := bulk.(framework.KeyedFilter); ok {
		rejection.key = keyed.RejectionKey()
	}
	for _, node := range nodes.All() {
		rejection.slot = int32(node.Slot)
		passes := want[node.Name] == ""
		switch {
		case slices.Contains(sifted, rejection.slot) != passes, (filtering.Filter.Check(node) == framework.Pass) != passes:
			return "Sift, or a Check after it, is wrong about " + node.Name
		case passes && filtering.Within != nil && !slices.Contains(filtering.Within, rejection.slot):
			return "Within leaves out " + node.Name
		case passes && remembered[rejection]:
			return node.Name + " passes under the key that it was rejected under: " + rejection.key
		case !passes && rejection.key != "":
			remembered[rejection] = true
		}
	}
	return ""
}

// lifted reports whether a plugin that had rejected a node now passes one that it did not pass.
func lifted(before, after map[string]string) bool {
	var rejected, opened bool
	for _, story := range before {
		rejected = rejected || story != ""
	}
	for node, story := range after {
		earlier, known := before[node]
		opened = opened || story == "" && (!known || earlier != "")
	}
	return rejected && opened
}

// play makes one event happen: a change to an object, another pod's binding, or its outcome.
func play(w *st.Fixture, g generator, binding plugin) {
	switch open := w.State.OpenDecisions(); {
	case g.oneIn(8) && len(open) > 0:
		conclude(w, g, open[g.IntN(len(open))].Seq)
	case g.oneIn(5):
		name, node := g.name("other", 3), w.Node(g.node())
		switch in := w.Input(name); {
		case in.Pod == nil:
			w.Put(g.pod(name, ""))
		case in.Pod.Node != nil || g.oneIn(4):
			w.Delete(st.Pod(name, ""))
		default:
			if filter := binding.PreFilter(in).Filter; node != nil && filter != nil && filter.Check(node) == framework.Pass {
				w.Bind(name, node.Name, filter)
			}
		}
	case g.oneIn(7):
		w.Delete(g.object())
	default:
		w.Put(g.object())
	}
}

func conclude(w *st.Fixture, g generator, seq uint64) {
	outcome := &eventlog.Outcome{Decision: seq, Result: eventlog.ResultFailed}
	for _, hold := range w.State.Open(seq).Holds {
		if hold.Kind != eventlog.KindPod && g.oneIn(3) {
			outcome.Written = append(outcome.Written, eventlog.Write{Kind: hold.Kind, Key: hold.Key, Version: w.State.Seq()})
		}
	}
	w.Apply(outcome)
}

func TestNoWakeUpIsMissedAndNoIndexGoesStale(t *testing.T) {
	all, lifts := volumePlugins(t), map[string]int{}
	seeds := uint64(150)
	if testing.Short() {
		seeds = 30
	}
	for seed := range seeds {
		w, g := st.New(t), generator{rand.New(rand.NewPCG(seed, 0))}
		w.Put(g.pod("waiting", ""))
		w.Put(st.Pod("probe", "", g.claim()))
		remembered := map[rememberedRejection]bool{}
		for range 60 {
			w.Put(g.object())
		}
		var changes []cluster.Change
		w.Watch = func(change *cluster.Change) { changes = append(changes, *change) }
		last := map[string]map[string]string{}
		for range 200 {
			changes = changes[:0]
			position := w.Edits.End()
			// The core offers changes in batches, on the state after the last.
			for range 1 + g.IntN(3)*g.IntN(3) {
				play(w, g, all[volumebinding.Name])
			}
			fresh := &st.Fixture{Cluster: cluster.New(w.State, w.Behaviours, false)}
			edited, known := w.Edits.Since(position)
			maps.DeleteFunc(remembered, func(r rememberedRejection, _ bool) bool { return !known || slices.Contains(edited, r.slot) })
			for name, p := range all {
				for _, pod := range []string{"waiting", "probe"} {
					if fault := checkShortcuts(p, w.Input(pod), rejections(t, p, fresh.Input(pod)), remembered); fault != "" {
						t.Fatalf("seed %d: %s, pod %s: %s", seed, name, pod, fault)
					}
				}
				now := rejections(t, p, w.Input("waiting"))
				if want := rejections(t, p, fresh.Input("waiting")); fmt.Sprint(want) != fmt.Sprint(now) {
					t.Fatalf("seed %d: the caches change %s's answer:\n%s", seed, name, cmp.Diff(want, now))
				}
				if lifted(last[name], now) {
					lifts[name]++
					if !wakes(p, w.Input("waiting"), changes) {
						t.Fatalf("seed %d: %s slept through %+v:\n%s", seed, name, changes, cmp.Diff(last[name], now))
					}
				}
				last[name] = now
			}
		}
	}
	for name := range all {
		if lifts[name] < 100 {
			t.Errorf("the histories lifted only %d of %s's rejections", lifts[name], name)
		}
	}
}

func wakes(p plugin, in framework.Input, changes []cluster.Change) bool {
	for i := range changes {
		change := &changes[i]
		onNode := change.Before != nil && change.Before.Node != nil || change.After != nil && change.After.Node != nil
		if (change.Kind != eventlog.KindPod || onNode) && p.Wakes(in, change) {
			return true
		}
	}
	return false
}

func TestAnotherPodsBindingWakesNoOneWhoWaitsForAVolume(t *testing.T) {
	w, binding := st.New(t), volumePlugins(t)[volumebinding.Name]
	volume := st.Volume("pv", "local", 1, corev1.LabelHostname, "a")
	w.Put(st.Node("a", "east"), st.Class("local", ""), volume)
	w.Put(st.Claim("mine", "local", 1), st.Pod("waiting", "", "mine"), st.Claim("theirs", "local", 1), st.Pod("other", "", "theirs"))
	w.Watch = func(change *cluster.Change) {
		if binding.Wakes(w.Input("waiting"), change) {
			t.Errorf("woken by %s %s", change.Kind, change.Key)
		}
	}
	seq, _ := w.Bind("other", "a", binding.PreFilter(w.Input("other")).Filter)
	w.Put(st.For("theirs", volume), st.BoundTo("pv", st.Claim("theirs", "local", 1)), st.Pod("other", "a", "theirs"))
	w.Apply(&eventlog.Outcome{Decision: seq, Result: eventlog.ResultDone})
	w.Put(st.Volume("other", "remote", 1, corev1.LabelHostname, "a"), st.Node("a", "east"), st.CSINode("a", 3))
}

func TestAPodWithNoVolumesAllocatesNothing(t *testing.T) {
	w := st.New(t)
	w.Put(st.Pod("plain", ""))
	in := w.Input("plain")
	for name, p := range volumePlugins(t) {
		if allocations := testing.AllocsPerRun(10, func() {
			p.PreFilter(in)
			if scorer, ok := p.(framework.ScorePlugin); ok {
				scorer.PreScore(in)
			}
		}); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}

// BenchmarkFilter judges 5,000 nodes with 10,000 volumes, half of them in use, just after one volume changed.
func BenchmarkFilter(b *testing.B) {
	w := st.New(b)
	w.Put(st.Class("local", st.Driver), st.Class("zonal", ""))
	for i := range 5000 {
		node, zone, used := fmt.Sprint("node", i), fmt.Sprint("zone", i%3), fmt.Sprint("used", i)
		w.Put(st.Node(node, zone), st.CSINode(node, 8), st.Pod(used, node, used))
		w.Put(st.For(used, st.Volume(used, "local", 1, corev1.LabelHostname, node)), st.BoundTo(used, st.Claim(used, "local", 1)))
		if free := fmt.Sprint("free", i); i%2 == 0 {
			w.Put(st.Volume(free, "local", 1+i%7, corev1.LabelHostname, node))
		} else {
			w.Put(st.Volume(free, "zonal", 1+i%7, corev1.LabelTopologyZone, zone))
		}
	}
	w.Put(st.Claim("local", "local", 4), st.Claim("zonal", "zonal", 4))
	w.Put(st.Pod("none", ""), st.Pod("bound", "", "used7"), st.Pod("local", "", "local"), st.Pod("zonal", "", "zonal"))
	all := volumePlugins(b)
	for _, pod := range []string{"none", "bound", "local", "zonal"} {
		b.Run(pod, func(b *testing.B) {
			in := w.Input(pod)
			for b.Loop() {
				if pod != "none" {
					w.Put(st.Volume("free0", "local", 1, corev1.LabelHostname, "node0"))
				}
				for _, p := range all {
					if filter := p.PreFilter(in).Filter; filter != nil {
						for _, node := range w.Nodes {
							filter.Check(node)
						}
					}
				}
			}
		})
	}
}
