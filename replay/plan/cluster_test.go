package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// node is in the zone that the first letter of its name gives. meta is empty, or ends with a comma.
func node(name string, cpu int, meta string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {%s name: %s, labels: {kubernetes.io/hostname: %[2]s, topology.kubernetes.io/zone: %s}},
  status: {allocatable: {cpu: %d, memory: %dGi, pods: 110}}}
`, meta, name, name[:1], cpu, 4*cpu)
}

// pod belongs to the ReplicaSet that its name begins with, unless that is "bare". meta and spec are empty, or end with a comma.
func pod(name, node string, cpu int, meta, spec string) string {
	app, _, _ := strings.Cut(name, "-")
	if app != "bare" {
		meta += fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s, uid: %[1]s, controller: true}],", app)
	}
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {%s name: %s, labels: {app: %s}}, spec: {%s nodeName: %q, containers: [{name: c, resources: {requests: {cpu: %d}}}]}}
`, meta, name, app, spec, node, cpu)
}

func deployment(name string, replicas int, requests, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s containers: [{name: c, resources: {requests: {%s}}}]}}}}
`, name, replicas, spec, requests)
}

func budget(app, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}}, %s}}\n", app, spec)
}

func apart(app string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}},"
}

func spread(app string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: " + app + "}}}],"
}

func admit(text string, cluster []eventlog.Object) []eventlog.Object {
	set := must(manifest.Parse([]string{"-"}, strings.NewReader(text)))
	return must(set, set.Admit(cluster)).Objects
}

func defaults() *config.Config { return config.Default(config.Catalog{}) }

func load(t *testing.T, settings *config.Config, objects []eventlog.Object) *plan.Cluster {
	return loadUntil(t, time.Time{}, settings, objects)
}

func loadUntil(t *testing.T, deadline time.Time, settings *config.Config, objects []eventlog.Object) *plan.Cluster {
	t.Helper()
	scratch := must(simulate.NewScratch(projector.New(), scheduler.Options{}))
	if err := scratch.Begin(settings, objects); err != nil {
		t.Fatal(err)
	}
	return must(plan.Load(t.Context(), scratch, plan.Options{Now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), Deadline: deadline}))
}

func daemonSet(name, cpu string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, resources: {requests: {cpu: %s}}}]}}}}
`, name, cpu)
}
