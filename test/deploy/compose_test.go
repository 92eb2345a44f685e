package deploy

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/compose"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestComposeFileIsValidAndOnLoopback(t *testing.T) {
	result := runTool(t, "docker-compose", "--file", root+"docker-compose.yml", "config", "--format", "json")
	if result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	var project struct {
		Services map[string]struct {
			Image string
			Build struct{ Target string }
			Ports []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	check(t, json.Unmarshal([]byte(result.Stdout), &project))
	published := 0
	for name, service := range project.Services {
		for _, port := range service.Ports {
			published++
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
		if stage := service.Build.Target; stage != "" && !strings.Contains(readFile(t, root+"Dockerfile"), " AS "+stage+"\n") {
			t.Errorf("%s builds the stage %s, which the Dockerfile lacks", name, stage)
		}
	}
	check(t, countIs("published ports", published, 4))
}

func TestComposeServicesWorkTogether(t *testing.T) {
	berth, dir := cluster.Build(t, "./cmd/berth"), t.TempDir()
	stack, err := compose.Up(t.Context(), compose.Options{Dir: dir})
	check(t, err)
	t.Cleanup(func() {
		if err := stack.Down(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(process.Tail(filepath.Join(stack.LogDir(), "berth.log"), 30), process.Tail(filepath.Join(stack.LogDir(), "ui.log"), 10))
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	check(t, stack.Wait(ctx, "samples"))

	kubeconfig := filepath.Join(dir, "kubeconfig")
	check(t, cluster.Poll(ctx, func() error {
		node := runTool(t, "kubectl", "--kubeconfig", kubeconfig, "--cache-dir=", "get", "pod/postgres", "-o=jsonpath={.spec.nodeName}")
		if node.Stdout != "database" {
			return errors.Newf("postgres is on %q %s", node.Stdout, node.Stderr)
		}
		return nil
	}))
	check(t, cluster.Poll(ctx, func() error { return process.Probe(ctx, "https://"+stack.Addr("berth")+"/readyz") }))
	token := strings.TrimSpace(readFile(t, filepath.Join(dir, "ui-token")))
	check(t, cluster.Poll(ctx, func() error { return hasLog(ctx, "http://"+stack.Addr("ui")+"/api/v1/status", token) }))

	verify := []string{"verify", "--from", "nats://" + stack.Addr("nats")}
	stranger, err := process.Run(ctx, berth, verify...)
	check(t, err)
	if stranger.Code == 0 || !strings.Contains(strings.ToLower(stranger.Stderr), "authorization") {
		t.Errorf("a user of the machine who has no key got %+v", stranger)
	}
	_, err = process.Output(ctx, berth, append(verify, "--nats-nkey", filepath.Join(dir, "nats.nk"))...)
	check(t, err)
	check(t, cluster.Poll(ctx, func() error {
		volumes := filepath.Join(dir, "volumes")
		_, err := process.Output(ctx, berth, "verify", "--from", volumes+"/archive/archive", "--key", volumes+"/credentials/seal.key.pub")
		return err
	}))
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	check(t, cluster.CheckCapacity(ctx, kubernetes.NewForConfigOrDie(config), nil))
}

// hasLog asks the web page's server whether it has found the log.
func hasLog(ctx context.Context, url, token string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var status struct{ State string }
	if err := json.NewDecoder(response.Body).Decode(&status); err != nil || status.State != "ready" {
		return errors.Newf("%s answered %s, state %q", url, response.Status, status.State)
	}
	return nil
}
