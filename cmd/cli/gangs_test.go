package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// In the page, a line that begins with "$ " is a command. The lines after it must be in its output, where "..." stands for any text.
func TestThePageOnGangs(test *testing.T) {
	t := storageTest{test}
	page, err := os.ReadFile("../../docs/gangs.md")
	t.check(err)
	examples, err := filepath.Abs("../../examples")
	t.check(err)
	t.Chdir(t.TempDir())
	t.check(os.Symlink(examples, "examples"))

	commands := 0
	for block := range strings.SplitSeq(string(page), "```") {
		for _, step := range strings.Split(block, "\n$ ")[1:] {
			line, shown, _ := strings.Cut(step, "\n")
			command, comment, _ := strings.Cut(line, "#")
			status := exitYes
			if strings.Contains(comment, "exit status 1") {
				status = exitNo
			}
			output := t.berth(status, "", strings.Fields(command)[1:]...)
			pattern := regexp.MustCompile(`\s*\\\.\\\.\\\.\s*`).ReplaceAllString(regexp.QuoteMeta(strings.TrimSpace(shown)), ".*")
			if !regexp.MustCompile("(?s)^" + pattern).Match(output) {
				t.Errorf("%s: the page shows\n%s\nand the output is\n%s", command, shown, output)
			}
			commands++
		}
	}
	if commands < 8 {
		t.Errorf("only %d commands were found", commands)
	}
}

const volcanoGang = `
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: ray, namespace: ml}, spec: {minMember: 2, queue: research}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ray, namespace: ml}
spec:
  replicas: 2
  selector: {matchLabels: {app: ray}}
  template:
    metadata: {labels: {app: ray}, annotations: {scheduling.k8s.io/group-name: ray}}
    spec: {schedulerName: volcano, containers: [{name: main, image: ray, resources: {requests: {cpu: 40}}}]}
`

func TestEveryReaderUnderstandsGangs(test *testing.T) {
	t := storageTest{test}
	const examples = "../../examples/gangs/"
	configWith := func(profile string) string {
		return t.file("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [" + profile + "]}")
	}
	dir := filepath.Join(t.TempDir(), "log")
	t.berth(exitYes, "9 bound, 4 pending, 1 preempted", "simulate", "--data-dir", dir, "-f", examples+"cluster.yaml",
		"-f", examples+"urgent.yaml", "-f", examples+"train.yaml", "-f", examples+"coscheduling.yaml", "-f", t.file(volcanoGang))

	t.berth(exitYes, "No difference", "replay", "--from", dir)
	t.berth(exitYes, "No difference", "replay", "--from", dir, "--closed-loop")
	noPreemption := configWith("{schedulerName: berth, plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}")
	t.says(exitNo, []string{"Would be left pending (4)", "ml/urgent needs 4 pods; 3 fit"}, "replay", "--from", dir, "--config", noPreemption)
	t.says(exitNo, []string{"ml/urgent needs 4 pods", "notebook-3"}, "replay", "--from", dir, "--config", noPreemption, "--closed-loop")

	t.says(exitYes, []string{"placed 2 pods of ml/ray", "does not honour its spec.queue"}, "explain", "deploy/ray", "--from", dir)
	t.says(exitYes, []string{"placed 3 pods of ml/tune"}, "explain", "podgroups.scheduling.x-k8s.io/tune", "--from", dir)
	t.says(exitYes, []string{"Job ml/train: 4 wanted", "ml/train needs 4 pods", "DOMAIN"}, "explain", "job/train", "--from", dir)
	t.says(exitYes, []string{"1 gang waiting: ml/train needs 4 pods", "explain podgroup/train -n ml", "preempted for ml/urgent"}, "summary", "--from", dir)
	t.says(exitYes, []string{"preempted for the gang ml/urgent"}, "evictions", "--from", dir)
	t.says(exitYes, []string{"PodGroup ml/train", "CoschedulingPodGroup ml/tune", "VolcanoPodGroup ml/ray"}, "log", "--from", dir, "--kind", "pg")
	t.says(exitYes, []string{`"group":"ml/tune","groupAction":"bind"`, `"group":"ml/tune","action":"bind"`}, "log", "--from", dir, "--pod", "pg/tune", "-o", "json")
	t.says(exitYes, []string{"ml/tune", "ml/ray", "ml/train"}, "diff", "--from", dir, "--kind", "podgroup", "1")

	dump := t.file(string(t.berth(exitYes, "", "state", "--from", dir, "-o", "yaml")))
	t.says(exitYes, []string{"Kubernetes    waiting", "coscheduling  placed", "Volcano       placed", "ml/train needs 4 pods"}, "state", "groups", "--from", dump)
	t.says(exitYes, []string{"ml/train needs 4 pods", "DOMAIN"}, "explain", "pg/train", "--from", dump)

	// A Volcano group is admitted first by a profile of that name, and is another scheduler's without one.
	for _, profile := range []string{"volcano", "berth"} {
		settings := configWith("{schedulerName: " + profile + "}")
		t.says(exitYes, []string{"Yes: all 2 pods fit."}, "fit", "--from", examples+"cluster.yaml", "--config", settings, "-f", t.file(volcanoGang))
	}
}
