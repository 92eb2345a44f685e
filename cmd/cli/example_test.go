package cli_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// licence keeps a pod that needs a licence off the nodes that lack it. Having a Filter method makes it a filter plugin.
type licence struct{}

const licenceLabel = "example.com/licence"

// newLicence takes the plugin's args from the configuration. This plugin has none.
func newLicence(struct{}) (licence, error) { return licence{}, nil }

// Filter returns nil to let the pod run on the node. It may read only its arguments, so that a log can be verified.
func (licence) Filter(_ plugin.View, pod plugin.Pod, node plugin.Node) (*plugin.Rejection, error) {
	needed, _ := pod.Label(licenceLabel)
	held, _ := node.Label(licenceLabel)
	if needed == "" || needed == held {
		return nil, nil
	}
	// Evicting pods gives a node no licence, so preemption need not try.
	return &plugin.Rejection{Reason: "node(s) had no licence for " + needed, Unresolvable: true}, nil
}

const cluster = `
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {pods: 10}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {example.com/licence: cad}}, status: {allocatable: {pods: 10}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: drawing, labels: {example.com/licence: cad}}, spec: {containers: [{name: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: film, labels: {example.com/licence: video}}, spec: {containers: [{name: app}]}}
`

// This example adds a filter plugin. A custom build passes the registry to Main, and is then a whole berth:
//
//	func main() { cli.Main(registry) }
//
// Main exits, so the example goes on to do by itself what 'berth simulate' and 'berth explain' would do in that build.
func Example_filterPlugin() {
	registry := scheduler.Registry{}.With(plugin.Define("Licence", newLicence))

	ctx := context.Background()
	options := scheduler.Options{Registry: registry}
	manifests, err := manifest.Parse([]string{"-"}, strings.NewReader(cluster))
	check(err)
	check(manifests.Admit(nil))
	events := &eventlog.Memory{}
	_, err = simulate.Run(ctx, manifests.Objects, config.Default(registry.Catalog()), options, events)
	check(err)

	for _, pod := range []string{"drawing", "film"} {
		story, err := explain.New(events, options).Explain(ctx, explain.Request{Target: pod, Node: "n1"})
		check(err)
		fmt.Printf("%s is %s. %s\n", story.Pod, story.Fate, story.WhyNot)
	}
	// Output:
	// default/drawing is bound. Not n1: node(s) had no licence for cad.
	// default/film is pending. Not n1: node(s) had no licence for video.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
