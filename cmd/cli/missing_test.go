package cli

import (
	"strings"
	"testing"
)

const rayCluster = "---\n{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: lab}, spec: {workerGroupSpecs: [{replicas: 2}]}}\n"

func TestAnAnswerNamesTheObjectsWhosePodsItLacks(test *testing.T) {
	t := storageTest{test}
	node := t.file(zonedNode("a1", 2))
	nodeAndLab := t.file(zonedNode("a1", 2) + rayCluster)
	fitting := t.file(oneCPUApp("Deployment", "web", "", "") + rayCluster)
	tooMany := t.file(oneCPUApp("Deployment", "web", "replicas: 3,", "") + rayCluster)
	for _, c := range []struct {
		status int
		args   []string
	}{
		{status: exitYes, args: []string{"simulate", "-f", nodeAndLab}},
		{status: exitYes, args: []string{"simulate", "--from", nodeAndLab}},
		{status: exitUnknown, args: []string{"fit", "--from", node, "-f", fitting}},
		{status: exitNo, args: []string{"fit", "--from", node, "-f", tooMany}},
		{status: exitNo, args: []string{"replay", "--from", node, "--add", fitting}},
		{status: exitYes, args: []string{"replay", "--from", nodeAndLab, "--drain", "a1"}},
	} {
		for _, format := range [][]string{nil, {"-o", "json"}} {
			t.says(c.status, []string{"The pods of RayCluster default/lab are missing from this answer"}, append(c.args, format...)...)
		}
	}
}

func TestFitCannotTellWithoutAllThePods(test *testing.T) {
	t := storageTest{test}
	node := t.file(zonedNode("a1", 2))
	web := oneCPUApp("Deployment", "web", "", "")
	text := string(t.berth(exitUnknown, "", "fit", "--from", node, "-f", t.file(web+rayCluster)))
	if !strings.HasPrefix(text, "Cannot tell") {
		t.Errorf("fit prints %s", text)
	}
	t.says(exitUnknown, []string{`"fits": false`, `"incomplete": true`}, "fit", "--from", node, "-f", t.file(web+rayCluster), "-o", "json")
	const suspended = `---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: by-hand}, spec: {schedule: '@daily', suspend: true,
  jobTemplate: {spec: {template: {spec: {containers: [{name: c}]}}}}}}`
	t.says(exitYes, []string{"it is suspended"}, "fit", "--from", node, "-f", t.file(web+suspended))
}
