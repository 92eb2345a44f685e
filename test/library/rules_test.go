package library

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/plugin"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// moody does what the pod's name says.
type moody struct{}

func (moody) Filter(view plugin.View, pod plugin.Pod, node plugin.Node) (*plugin.Rejection, error) {
	node.Object().Labels[corev1.LabelHostname] = "scribbled"
	switch pod.Name() {
	case "filter-panics":
		panic("on " + node.Name())
	case "looks":
		return &plugin.Rejection{Reason: "saw" + describe(view)}, nil
	case "needs-namespace":
		if view.Namespace("permit") == nil {
			return &plugin.Rejection{}, nil
		}
	}
	return nil, nil
}

func describe(view plugin.View) (text string) {
	for node := range view.Nodes() {
		host, _ := node.Label(corev1.LabelHostname)
		text += fmt.Sprintf(" %s %d/%d", host, node.Requested(corev1.ResourceCPU), node.Allocatable(corev1.ResourceCPU))
		for pod := range node.Pods() {
			text += " " + pod.Name()
		}
	}
	return text
}

func (moody) Score(_ plugin.View, pod plugin.Pod, node plugin.Node) (int64, error) {
	switch {
	case pod.Name() == "score-panics":
		panic("on " + node.Name())
	case pod.Name() == "too-high":
		return plugin.MaxScore + 1, nil
	case node.Name() == "c":
		return plugin.MaxScore, nil
	}
	return 0, nil
}

func (moody) Normalize(_ plugin.View, _ plugin.Pod, scores []plugin.NodeScore) error {
	slices.Reverse(scores)
	return nil
}

func newMoody(struct{}) (moody, error) { return moody{}, nil }

func TestFiltersAndScores(t *testing.T) {
	c := cluster.New(t)
	definition := plugin.Define("Moody", newMoody)
	definition.Weight = 10
	p := newProgram(t, c, scheduler.Registry{}.With(definition), "")
	// The nodes arrive out of order, so that their slots are not in the order of their names.
	c.Create(cluster.Node("c", "4", "8Gi"), cluster.Pod("z", "1", ""))
	p.start()
	wantBound(t, c, "z", "c")
	c.Create(cluster.Node("b", "4", "8Gi"), cluster.Node("a", "4", "8Gi"), cluster.Pod("looks", "", ""))
	c.WaitPending("looks", "3 saw a 0/4000 b 0/4000 c 1000/4000 z.")
	for _, name := range []string{"filter-panics", "score-panics", "too-high", "needs-namespace", "y"} {
		c.Create(cluster.Pod(name, "1", ""))
	}
	c.WaitPending("filter-panics", `running "Moody" filter plugin: panic: on a`)
	c.WaitPending("score-panics", `running Score plugin "Moody": panic: on a`)
	c.WaitPending("too-high", "invalid score 101")
	c.WaitPending("needs-namespace", "3 node(s) didn't satisfy plugin(s) [Moody]")
	wantBound(t, c, "y", "c")
	c.WaitPending("looks", "3 saw a 0/4000 b 0/4000 c 2000/4000 y z.")
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "permit"}})
	wantBound(t, c, "needs-namespace", "c")
}

// halfReserve lacks Unreserve.
type halfReserve struct{ moody }

func (halfReserve) Reserve() {}

func TestMistakesInAProgramAreNamed(t *testing.T) {
	var stock scheduler.Registry
	for want, mistake := range map[string]func(){
		"that name is taken":         func() { stock.With(plugin.Define("NodeName", newMoody)) },
		"there is none of that name": func() { stock.Without("NodeNames") },
		"to come from plugin.Define": func() { stock.With(plugin.Definition{Name: "Bare"}) },
		"implements none":            func() { stock.With(plugin.Define("Idle", func(int) (int, error) { return 0, nil })) },
		"not implement plugin.Reserve": func() {
			stock.With(plugin.Define("Half", func(int) (halfReserve, error) { return halfReserve{}, nil }))
		},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q", got)
				}
			}()
			mistake()
		})
	}
	if _, err := plugin.Define("Moody", newMoody).New([]byte(`{"mood": 1}`)); err == nil || !strings.Contains(err.Error(), `unknown field "mood"`) {
		t.Errorf("unknown args gave %v", err)
	}
}
