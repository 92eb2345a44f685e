package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// example is what the comments of a file in examples/ promise.
type example struct {
	name string
	// bound maps pods to their nodes, and pending maps pods to a part of their messages.
	bound, pending map[string]string
}

func (e example) file() string { return root + "examples/" + e.name + ".yaml" }

var examples = []example{
	{"shop", map[string]string{"checkout": "spot-west", "postgres": "database"}, map[string]string{"report": "Insufficient memory"}},
	{"preemption", map[string]string{"urgent": "n2"}, nil},
	{"volumes", map[string]string{"db-0": "small"}, map[string]string{"db-1": "didn't find available persistent volumes"}},
	{"devices", map[string]string{"train": "large-gpus"}, map[string]string{"tune": "cannot allocate all claims"}},
}

type simulation struct {
	Unschedulable int
	Placements    map[string]string
}

func simulate(t *testing.T, args ...string) simulation {
	t.Helper()
	output, err := process.Output(t.Context(), cluster.Build(t, "./cmd/berth"), append([]string{"simulate", "-o", "json"}, args...)...)
	check(t, err)
	var result simulation
	check(t, json.Unmarshal([]byte(output), &result))
	return result
}

func TestExamplesDoWhatTheySay(t *testing.T) {
	files, err := filepath.Glob(root + "examples/*.yaml")
	check(t, err)
	check(t, countIs("files in examples/", len(files), len(examples)))
	for _, example := range examples {
		result := simulate(t, "-f", example.file())
		for pod, node := range example.bound {
			if got := result.Placements["default/"+pod]; got != node {
				t.Errorf("%s: %s is on %q, want %s", example.name, pod, got, node)
			}
		}
		if result.Unschedulable != len(example.pending) {
			t.Errorf("%s: %d pods are pending, want %v", example.name, result.Unschedulable, example.pending)
		}
	}
}

func TestBinPackingPrefersTheSmallerNode(t *testing.T) {
	result := simulate(t, "-f", examples[0].file(), "--config", root+"examples/config/bin-packing.yaml")
	if got := result.Placements["default/checkout"]; got != "spot-east" {
		t.Errorf("checkout is on %q", got)
	}
}

func TestDemo(t *testing.T) {
	t.Setenv("BERTH_BIN", cluster.Build(t, "./cmd/berth"))
	output, err := process.Output(t.Context(), cluster.Build(t, "./test/cmd/demo"))
	check(t, err)
	for _, want := range []string{"spot-west", "Insufficient memory", "$ berth explain", "TaintToleration", "$ berth verify"} {
		if !strings.Contains(output, want) {
			t.Errorf("the demo does not show %q:\n%s", want, output)
		}
	}
	log := regexp.MustCompile(`BERTH_FROM=(.*/berth-demo-\d+)/data`).FindStringSubmatch(output)
	if log == nil {
		t.Fatalf("the demo does not say where the log is:\n%s", output)
	}
	defer os.RemoveAll(log[1])
	t.Setenv("BERTH_FROM", log[1]+"/data")
	t.Chdir(root)
	for _, suggestion := range regexp.MustCompile(`bin/berth ((?:explain|replay) .*)`).FindAllStringSubmatch(output, -1) {
		result, err := process.Run(t.Context(), os.Getenv("BERTH_BIN"), strings.Fields(suggestion[1])...)
		if err != nil || result.Code > 1 || result.Stdout == "" {
			t.Errorf("%s: %+v, %v", suggestion[0], result, err)
		}
	}
}
