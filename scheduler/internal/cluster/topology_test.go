package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

func TestOnlyALabelRebuildsATopology(t *testing.T) {
	state := projector.New()
	c := cluster.New(state, config.Behaviours{}, true)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"rack": "r1"}}}
	observe := func(op eventlog.Op) {
		object, err := node.Marshal()
		if err == nil {
			body := &eventlog.Observed{Kind: eventlog.KindNode, Op: op, Ref: eventlog.RefOf(node), Object: object}
			err = state.Apply(eventlog.Event{Seq: state.Seq() + 1, Body: body})
		}
		if err != nil {
			t.Fatal(err)
		}
		c.Sync(state.Touched()[0])
	}
	observe(eventlog.OpAdded)
	before := c.Topology("rack")

	node.Spec.Taints = []corev1.Taint{{Key: "lost", Effect: corev1.TaintEffectNoExecute}}
	observe(eventlog.OpChanged)
	if c.Topology("rack") != before {
		t.Error("a taint rebuilt the topology")
	}
	node.Labels["rack"] = "r2"
	observe(eventlog.OpChanged)
	if got := c.Topology("rack").Values; got[0] != "r2" {
		t.Errorf("the domains are %v after the label changed", got)
	}
}
