package scenarios

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var s scenario
		datadriven.RunTest(t, path, s.run)
		if s.world != nil {
			s.settle(t, false)
			s.check(t)
		}
	})
}

type scenario struct {
	*world
	settings *config.Config
}

func (s *scenario) run(t *testing.T, d *datadriven.TestData) string {
	if d.Cmd == "config" {
		s.settings = loadConfig(t, d)
		return ""
	}
	if s.world == nil {
		if s.settings == nil {
			s.settings = config.Default(config.Catalog{})
		}
		s.world = newWorld(t, s.settings, scheduler.Options{})
	}
	switch d.Cmd {
	case "apply":
		s.apply(t, d.Input)
	case "delete":
		kind, ok := eventlog.ParseKind(d.CmdArgs[0].Key)
		if !ok || s.state().Get(kind, keyOf(kind, d.CmdArgs[1].Key)) == nil {
			d.Fatalf(t, "no such object")
		}
		s.Delete(kind, keyOf(kind, d.CmdArgs[1].Key))
	case "finish":
		s.finish()
	case "fail":
		s.failOpen(keyOf(eventlog.KindPod, d.CmdArgs[0].Key))
	case "restart":
		if d.Input != "" {
			s.apply(t, d.Input)
		}
		s.restart(s.settings)
	case "wait":
		length, err := time.ParseDuration(d.CmdArgs[0].Key)
		must(t, err)
		s.Now = s.Now.Add(length)
	case "fit":
		return s.fit(t, d.Input)
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	return s.describeSettling(t, d.HasArg("hold"))
}

func (s *scenario) apply(t *testing.T, input string) {
	for _, object := range readObjects(t, input, s.state()) {
		s.Put(object)
	}
}

// describeSettling gives the message of a run once, and not for each member.
func (s *scenario) describeSettling(t *testing.T, hold bool) string {
	var out strings.Builder
	sink := s.Sink
	s.Sink = func(e eventlog.Event) error {
		switch body := e.Body.(type) {
		case *eventlog.GroupDecision:
			out.WriteString(strings.TrimSpace(fmt.Sprint("group ", short(body.Group.Key), ": ", body.Action, " ", body.Reason)) + "\n")
			if body.Message != "" {
				out.WriteString("  " + body.Message + "\n")
			}
		case *eventlog.Decision:
			if open := s.state().Open(e.Seq); open != nil && open.Run != 0 {
				line, _, _ := strings.Cut(describe(body), "\n")
				out.WriteString("  " + line + "\n")
			} else {
				out.WriteString(describe(body) + "\n")
			}
		}
		return sink(e)
	}
	s.settle(t, hold)
	s.Sink = sink
	return out.String()
}

func loadConfig(t *testing.T, d *datadriven.TestData) *config.Config {
	source := config.Source{File: filepath.Join(t.TempDir(), "config.yaml")}
	for _, arg := range d.CmdArgs {
		if arg.Key == "kubernetes" {
			source.Kubernetes = arg.Vals[0]
		} else {
			source.FeatureGates = strings.Join(arg.Vals, ",")
		}
	}
	const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	if err := os.WriteFile(source.File, []byte(header+d.Input), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(source, config.Catalog{})
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func keyOf(kind eventlog.Kind, name string) eventlog.Key {
	if namespace, rest, ok := strings.Cut(name, "/"); ok {
		return eventlog.Key{Namespace: namespace, Name: rest}
	}
	if kind.Namespaced() {
		return eventlog.Key{Namespace: "default", Name: name}
	}
	return eventlog.Key{Name: name}
}

func short(key eventlog.Key) string { return strings.TrimPrefix(key.String(), "default/") }

func describe(d *eventlog.Decision) string {
	line := short(d.Pod.Key) + ": " + d.Action.String()
	if d.Node != "" {
		line += " " + d.Node
	}
	if d.Held != "" {
		line += " holding " + d.Held
	}
	for _, victim := range d.Evicted() {
		line += " -" + short(victim.Key)
	}
	for _, victim := range d.Requeued {
		line += " requeuing " + short(victim.Key)
	}
	for _, pod := range d.Displaced {
		line += " displacing " + short(pod.Key)
	}
	for _, choice := range d.Volumes {
		line += fmt.Sprintf(" [%s=%s]", choice.Claim.Name, choice.Volume)
	}
	for _, choice := range d.Claims {
		name := choice.Claim.Name
		if d.IsExtended(choice.Claim.Key) {
			name = "extended resources"
		}
		line += fmt.Sprintf(" [%s%s]", name, devicesOf(choice))
	}
	if d.Message != "" {
		line += "\n  " + strings.Replace(d.Message, " preemption: ", "\n  preemption: ", 1)
	}
	return line
}

func (s *scenario) fit(t *testing.T, input string) string {
	copied, err := projector.Restore(s.state().Entries())
	if err != nil {
		t.Fatal(err)
	}
	scratch, err := simulate.NewScratch(copied, scheduler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	placement, err := scratch.Fit(t.Context(), readObjects(t, input, copied), nil)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, node := range placement.Nodes {
		var parts []string
		for _, plugin := range slices.Sorted(maps.Keys(node.Scores)) {
			if score := node.Scores[plugin]; score != 0 {
				parts = append(parts, fmt.Sprint(plugin, " ", score))
			}
		}
		for _, failure := range node.Failures {
			parts = append(parts, "no: "+failure.Detail)
		}
		if p := node.Preemption; p != nil && p.Why != "" {
			parts = append(parts, "no preemption: "+p.Why)
		}
		fmt.Fprintf(&out, "%s: %s\n", node.Name, strings.Join(parts, ", "))
	}
	fmt.Fprintln(&out, strings.Join(strings.Fields(fmt.Sprint("=> ", placement.Node, placement.NominatedNode, " ", strings.Join(placement.Victims, " "), " ", placement.Message)), " "))
	return out.String()
}
