package simulate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// node is in the zone that the first letter of its name gives.
func node(name string, cpu int) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %s}},
  status: {allocatable: {cpu: %d, pods: 110}}}
`, name, name[:1], cpu)
}

// workload has pods of one cpu. Each of spec and podSpec is empty, or ends with a comma.
func workload(kind, name, spec, podSpec string) string {
	group := "apps"
	selector := "selector: {matchLabels: {app: " + name + "}},"
	if kind == "Job" {
		group = "batch"
		selector = ""
	}
	return fmt.Sprintf(`---
{apiVersion: %s/v1, kind: %s, metadata: {name: %s}, spec: {%s %s
  template: {metadata: {labels: {app: %[3]s}}, spec: {%[6]s containers: [{name: c, image: v1, resources: {requests: {cpu: 1}}}]}}}}
`, group, kind, name, spec, selector, podSpec)
}

func barePod(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s containers: [{name: c, resources: {requests: {cpu: 1}}}]}}\n", name, spec)
}

func budget(name, app, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}\n", name, app, spec)
}

func updated(text string) string { return strings.ReplaceAll(text, "image: v1", "image: v2") }

type cluster struct {
	*simulate.Model
	t testing.TB
}

// newCluster applies each text in turn, and lets it come to rest.
func newCluster(t testing.TB, texts ...string) *cluster {
	t.Helper()
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	if err == nil {
		err = scratch.Begin(config.Default(config.Catalog{}), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{Model: simulate.NewModel(scratch), t: t}
	c.ReplaceVictims = simulate.ReplaceAll
	for _, text := range texts {
		c.apply(text)
	}
	t.Cleanup(func() {
		if c.Err() != nil {
			t.Error(c.Err())
		}
	})
	return c
}

func (c *cluster) admit(text string) []eventlog.Object {
	c.t.Helper()
	var existing []eventlog.Object
	for kind := range eventlog.Kinds() {
		for object := range c.Core().State().Objects(kind) {
			existing = append(existing, object.Value())
		}
	}
	set, err := manifest.Parse([]string{"-"}, strings.NewReader(text))
	if err == nil {
		err = set.Admit(existing)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return set.Objects
}

func (c *cluster) apply(text string) []simulate.Progress {
	c.t.Helper()
	applied := c.Apply(c.admit(text))
	applied.Rest(c.t.Context())
	return applied.Progress(c.t.Context())
}

// summary has "name placed/pending/notCreated/lost" for each workload, which is given as "Kind name".
func (c *cluster) summary(workloads ...string) string {
	var parts []string
	for _, text := range workloads {
		kind, name, _ := strings.Cut(text, " ")
		w := simulate.Workload{Kind: kind, Key: eventlog.Key{Namespace: "default", Name: name}}
		lost := map[eventlog.Ref]bool{}
		for _, removal := range c.Removals() {
			delete(lost, removal.Pod)
			if removal.Workload == w && removal.Lost != "" {
				lost[removal.Pod] = true
			}
		}
		count := c.Count(w)
		parts = append(parts, fmt.Sprintf("%s %d/%d/%d/%d", name, count.Placed, count.Pending, count.NotCreated, len(lost)))
	}
	return strings.Join(parts, ", ")
}
