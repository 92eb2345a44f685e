package whatif_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func TestAnotherReleaseNamesTheRuleBehindEachDifference(t *testing.T) {
	const features = "NodeDeclaredFeatures"
	const mounts = "RequiresBindMountOptionsFeature"
	namespaced := func(name string) string { return pod(name, 0, "hostNetwork: true, hostUsers: false,") }
	mounting := func(name string) string {
		const mount = "volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec]}], image:"
		return strings.Replace(pod(name, 0, "volumes: [{name: v, emptyDir: {}}],"), "image:", mount, 1)
	}
	declaring := strings.Replace(node("a", 4), "status: {", "status: {declaredFeatures: [UserNamespacesHostNetworkSupport], ", 1)

	h := record(t, node("a", 4))
	h.create(namespaced("up") + mounting("up-mounts") + pod("plain", 1, "") + namespaced("up-again"))
	h.create(declaring + strings.Replace(mounting("only-mounts"), "spec: {", "spec: {hostNetwork: true, hostUsers: false, ", 1))
	h.create(node("a", 4))
	upgraded := must(settings(t, "").ForRelease("1.37"))
	h.Emit(&eventlog.Epoch{Rules: scheduler.Rules, Release: upgraded.Release, Mode: eventlog.ModeSimulated, Config: upgraded.Encode()})
	h.Emit(&eventlog.Synced{})
	h.create(namespaced("down") + mounting("down-mounts"))
	log := h.log()

	for release, want := range map[string][]string{
		"1.37": {"up " + features, "up-mounts " + mounts, "up-again " + features, "only-mounts " + mounts},
		"1.36": {"up " + features, "up-again " + features, "down-mounts " + mounts},
		"1.34": {"down " + features, "down-mounts " + mounts},
	} {
		var got []string
		for _, d := range run(t, log, whatif.Options{Core: scheduler.Options{Kubernetes: release}}).Differences {
			got = append(got, fmt.Sprint(d.Recorded.Pod.Name, " ", d.Rule))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("under %s (-want +got)\n%s", release, diff)
		}
	}
}

func TestADifferenceThatTheConfigurationMakesNamesNoRule(t *testing.T) {
	h := record(t, node("a", 4)+node("b", 8))
	h.create(pod("p", 2, ""))
	report := run(t, h.log(), whatif.Options{Core: scheduler.Options{Config: settings(t, packing), Kubernetes: "1.37"}})
	if len(report.Differences) != 1 || report.Differences[0].Rule != "" {
		t.Errorf("got %+v", report.Differences)
	}
}

func TestTheCoreOfAStepFollowsAChangeOfDeviceClass(t *testing.T) {
	const class = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}"
	h := record(t, node("a", 4))
	h.create("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, resources: {limits: {example.com/gpu: 1}}}]}}")
	own := h.Core().Config()
	steps := config.Steps(scheduler.Rules, own, must(own.ForRelease("1.37")))
	variant := must(h.Core().Variant(&steps[len(steps)-1]))
	lacksTheResource := func() bool {
		decision, _, err := variant.Decide(eventlog.Key{Namespace: "default", Name: "p"}, nil)
		return must(decision, err) != nil && strings.Contains(decision.Message, "Insufficient example.com/gpu")
	}
	if !lacksTheResource() {
		t.Fatal("the node has a resource that nothing serves")
	}
	h.Put(objects(t, class)[0])
	variant.Follow()
	if lacksTheResource() {
		t.Error("the resource is not left to the class that serves it")
	}
}
