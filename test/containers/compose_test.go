//go:build containers

package containers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// verification is a part of what `berth verify -o json` prints. The command itself fails if the log does not verify.
type verification struct {
	Decisions   int
	First, Last uint64
	Head        string
	Breaks      []string
	Anchors     struct{ Matched, Outside int }
}

func verify(t *testing.T, s *stack, service string, args ...string) verification {
	t.Helper()
	var result verification
	check(t, json.Unmarshal([]byte(s.berth(t, service, append([]string{"verify", "-o", "json"}, args...)...)), &result))
	if result.First != 1 || result.Decisions == 0 || len(result.Breaks) > 0 {
		t.Fatalf("the log is not whole: %+v", result)
	}
	return result
}

// checkExplains asks about a pod whose binding is in the service's log.
func checkExplains(t *testing.T, s *stack, service, pod, node string) {
	t.Helper()
	answer, _, _ := strings.Cut(s.berth(t, service, "explain", pod), "\n")
	if !strings.Contains(answer, node) {
		t.Errorf("%s is on %s, but explain says: %s", pod, node, answer)
	}
}

// bindsTheSamples expects what the comments in examples/shop.yaml promise.
func bindsTheSamples(t *testing.T, s *stack) {
	s.up(t)
	for pod, want := range map[string]string{"checkout": "spot-west", "postgres": "database"} {
		if node := s.waitBound(t, pod); node != want {
			t.Errorf("%s is on %s, want %s", pod, node, want)
		}
	}
	check(t, cluster.Poll(s.ctx, func() error {
		pending, err := s.kubectl("get", "pods", "--field-selector=spec.nodeName=", "--output=jsonpath={.items[*].metadata.name}")
		if err == nil && pending != "report" {
			return errors.Newf("the pending pods are %q, want only report", pending)
		}
		return err
	}))
	check(t, cluster.Poll(s.ctx, func() error { return process.Probe(s.ctx, "https://"+s.addresses["berth"]+"/readyz") }))
}

func explainsAndVerifies(t *testing.T, s *stack) {
	checkExplains(t, s, "berth", "checkout", "spot-west")
	verify(t, s, "berth")
}

func opensThePage(t *testing.T, s *stack) {
	page := "http://" + s.addresses["ui"]
	check(t, cluster.Poll(s.ctx, func() error { return process.Probe(s.ctx, page+"/healthz") }))
	token := strings.TrimSpace(readFile(t, filepath.Join(s.hostDir, "ui-token")))

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium")), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(cluster.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(s.ctx, 2*cluster.Patience)
	defer cancel()
	browser, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	defer closeBrowser()
	tab, closeTab := chromedp.NewContext(browser)
	defer closeTab()

	waitUntil := func(condition string) {
		t.Helper()
		check(t, cluster.Poll(tab, func() error {
			holds, err := chromedp.Run(tab, chromedp.Evaluate[bool]("Boolean("+condition+")"))
			if err != nil || holds {
				return err
			}
			text, err := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
			return errors.Join(errors.Newf("never true: %s\nThe page reads:\n%s", condition, text), err)
		}))
	}
	check(t, chromedp.Do(tab, chromedp.Navigate(page+"/pod?name=checkout")))
	waitUntil(`document.activeElement?.id === "token"`)
	check(t, chromedp.Do(tab, chromedp.KeyEvent(token+"\r")))
	waitUntil(`document.querySelector("#answer")?.textContent.includes("spot-west")`)
}

func survivesDownAndUp(t *testing.T, s *stack) {
	before := verify(t, s, "berth")
	s.compose(t, "down", stopTimeout)
	if left := s.compose(t, "ps", "--all", "--quiet"); strings.TrimSpace(left) != "" {
		t.Fatalf("down left the containers %s", left)
	}
	s.up(t)
	node := s.schedule(t, "after-up")

	// With --head, the chain must still hold the frame that was its last, and so every frame before that.
	after := verify(t, s, "berth", "--head", before.Head, "--cluster", "--kubeconfig=/credentials/kubeconfig")
	if after.Decisions <= before.Decisions || after.Anchors.Matched == 0 || after.Anchors.Outside > 0 {
		t.Errorf("the log was %+v, and is %+v", before, after)
	}
	checkExplains(t, s, "berth", "checkout", "spot-west")
	checkExplains(t, s, "berth", "after-up", node)
}

// refusesToRunWithoutAVolume runs the image with its own command and data directory.
func refusesToRunWithoutAVolume(t *testing.T, s *stack) {
	s.addFile(t, fmt.Sprintf("services: {bare: {image: %q, environment: {KUBECONFIG: /credentials/kubeconfig}, volumes: [credentials:/credentials:ro]}}", s.builtImage("berth")))
	s.up(t, "bare")
	var logs string
	check(t, cluster.Poll(s.ctx, func() error {
		logs = s.compose(t, "logs", "bare")
		if !strings.Contains(logs, "/var/lib/berth/data") {
			return errors.Newf("Berth has not named its data directory: %s", logs)
		}
		return nil
	}))
	if !strings.Contains(logs, "is on no volume") {
		t.Errorf("Berth keeps its log in the container:\n%s", logs)
	}
}
