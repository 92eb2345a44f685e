package compare

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// berth does what `berth fit` does, but reads the cluster once for all probes. A process for each would take most of the test's time.
type berth struct {
	t        *testing.T
	settings *config.Config
	objects  []eventlog.Object
}

func loadBerth(t *testing.T, source config.Source, manifests string) *berth {
	t.Helper()
	settings, err := config.Load(source, scheduler.Registry{}.Catalog())
	check(t, err)
	set, err := manifest.Read([]string{manifests}, nil)
	check(t, err)
	return &berth{t: t, settings: settings, objects: set.Objects}
}

// ask tries the pod in the file. The edit, unless it is nil, first changes a copy of the pod and of every other object.
func (b *berth) ask(podFile string, edit func(runtime.Object)) answer {
	b.t.Helper()
	pod, err := manifest.Parse([]string{podFile}, nil)
	check(b.t, err)
	check(b.t, pod.Admit(b.objects))
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	check(b.t, err)
	check(b.t, scratch.Begin(b.settings, edited(b.objects, edit)))
	fit, err := scratch.Fit(b.t.Context(), edited(pod.Objects, edit), nil)
	check(b.t, err)

	got := answer{Scores: map[string]int{}, Message: fit.Message, NominatedNode: fit.NominatedNode, Victims: fit.Victims}
	for _, node := range fit.Nodes {
		if node.Feasible {
			got.Feasible = append(got.Feasible, node.Name)
		}
		for plugin, score := range node.Scores {
			if score != 0 {
				got.Scores[node.Name+" "+plugin] = int(score)
			}
		}
	}
	if len(got.Feasible) < 2 {
		clear(got.Scores)
	}
	slices.Sort(got.Feasible)
	slices.Sort(got.Victims)
	return got
}

func edited(objects []eventlog.Object, edit func(runtime.Object)) []eventlog.Object {
	if edit == nil {
		return objects
	}
	copies := make([]eventlog.Object, len(objects))
	for i, object := range objects {
		copies[i] = object.DeepCopyObject().(eventlog.Object)
		edit(copies[i])
	}
	return copies
}
