package incidents

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

type feedLine struct {
	ID, Cluster, Type, Action, Pod, Node, Name string
}

// readAndKill starts a feed, and kills it with SIGKILL once enough says so. It returns all the whole lines that it wrote.
func readAndKill(t *testing.T, program string, args []string, enough func(count int, last feedLine) bool) (lines []feedLine) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	feed := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	feed.Stderr = &stderr
	stdout, err := feed.StdoutPipe()
	check(t, err)
	check(t, feed.Start())
	killed := false
	for in := bufio.NewReader(stdout); ; {
		text, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		var line feedLine
		check(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
		if !killed && enough(len(lines), line) {
			check(t, feed.Process.Kill())
			killed = true
		}
	}
	if err := feed.Wait(); !killed {
		t.Fatalf("the feed ended by itself: %v\n%s", err, &stderr)
	}
	return lines
}

func TestTheFeedSurvivesKills(t *testing.T) {
	c := stage{t: t, Cluster: cluster.New(t)}
	// The state must be more than a pipe holds, so that the feed cannot have finished it when it is killed.
	const nodes = 40
	for i := range nodes {
		node := cluster.Node(fmt.Sprint("n", i), "4", "16Gi")
		for label := range 60 {
			node.Labels[fmt.Sprint("padding-", label)] = strings.Repeat("x", 60)
		}
		c.Create(node)
	}
	c.berth = c.StartBerth(cluster.BerthOptions{})
	c.berth.WaitReady()
	var status struct{ Newest struct{ Sequence uint64 } }
	check(t, json.Unmarshal([]byte(c.berth.Log.Run("status", "-o", "json").Stdout), &status))
	since := fmt.Sprint(status.Newest.Sequence + 1)
	program := cluster.Build(t, "./cmd/berth")
	args := []string{"log", "-f", "-o", "json", "--from", c.berth.DataDir, "--with-state", "--since", since, "--cursor", filepath.Join(c.TempDir(), "cursor")}

	got := map[string]feedLine{}
	states := func() (count int) {
		for _, line := range got {
			if line.Type == "State" && line.Node != "" {
				count++
			}
		}
		return count
	}
	run := func(enough func(int, feedLine) bool) []feedLine {
		lines := readAndKill(t, program, args, enough)
		for _, line := range lines {
			got[line.ID] = line
		}
		return lines
	}
	run(func(count int, _ feedLine) bool { return count == 1 })
	if states() == nodes {
		t.Fatal("the feed was not killed in the middle of the state")
	}
	const rounds = 12
	for round := range rounds {
		name := fmt.Sprint("p", round)
		c.Create(cluster.Pod(name, "1", "1Gi"))
		run(func(_ int, last feedLine) bool { return last.Name == name })
		if round == rounds/2 {
			c.berth.Kill()
			c.berth.Start()
		}
	}
	c.WaitAllBound()
	c.Create(cluster.Node("last", "4", "16Gi"))
	if final := run(func(_ int, last feedLine) bool { return last.Name == "last" }); final[0].Type == "State" {
		t.Error("the feed never got past the state")
	}

	if states() != nodes {
		t.Errorf("the state has %d nodes, want %d", states(), nodes)
	}
	identity := c.Kubectl("get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}")
	for text := range strings.Lines(c.berth.Log.Run("log", "--since", since, "-o", "json").Stdout) {
		var want feedLine
		check(t, json.Unmarshal([]byte(text), &want))
		if got[want.ID] != want || want.Cluster != identity {
			t.Errorf("the feed has %+v for %+v", got[want.ID], want)
		}
		if want.Name == "last" {
			break
		}
	}
	pod := c.GetPod("p0")
	if line := got[pod.Annotations["berth/decision"]]; line.Action != "bind" || line.Pod != "default/p0" || line.Node != pod.Spec.NodeName {
		t.Errorf("the line whose ID is the pod's annotation: %+v", line)
	}
}
