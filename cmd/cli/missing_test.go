package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestAnAnswerNamesTheObjectsWhosePodsItLacks(test *testing.T) {
	t := storageTest{test}
	file := filepath.Join(t.TempDir(), "all.yaml")
	t.check(os.WriteFile(file, []byte(`
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {pods: 5}}}
---
{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: lab}, spec: {workerGroupSpecs: [{replicas: 2}]}}
`), 0o600))
	const want = "The pods of RayCluster default/lab are missing from this answer"
	for _, args := range [][]string{{"simulate", "-f", file}, {"simulate", "-o", "json", "-f", file}, {"simulate", "--from", file}} {
		answer := t.berth(exitYes, "", args...)
		if !bytes.Contains(answer, []byte(want)) {
			t.Errorf("%v prints %s", args, answer)
		}
	}
}
