package live

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestNoSecretReachesTheLog(t *testing.T) {
	const secret, label = "hunter2-d41d8cd9", "canary-98f00b20"
	c := cluster.New(t)
	var shown atomic.Bool
	extender := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err == nil {
			shown.Store(args.Pod.Annotations["password"] == secret)
		}
		_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{Nodes: args.Nodes})
	}))
	defer extender.Close()
	chain, key, err := cert.GenerateSelfSignedCertKey("berth", nil, nil)
	must(t, err)
	encode := base64.StdEncoding.EncodeToString
	b := c.StartBerth(cluster.BerthOptions{Args: []string{"-v=10"}, Config: fmt.Sprintf(
		"extenders: [{urlPrefix: %q, filterVerb: filter, enableHTTPS: true, tlsConfig: {insecure: true, certData: %s, keyData: %s}}]", extender.URL, encode(chain), encode(key))})

	pod := cluster.Pod("p", "1", "1Gi", "app="+label)
	pod.Annotations = map[string]string{"password": secret, corev1.LastAppliedConfigAnnotation: secret}
	container := &pod.Spec.Containers[0]
	container.Env, container.Args, container.Command = []corev1.EnvVar{{Name: "PASSWORD", Value: secret}}, []string{secret}, []string{secret}
	c.Create(cluster.Node("a", "4", "8Gi"), pod)
	waitLogged(t, c, b, "p")
	must(t, b.Stop())

	var decoded []byte
	for _, e := range eventsOf(t, b) {
		fields, err := json.Marshal(e.Body)
		must(t, err)
		decoded = append(decoded, fields...)
		switch body := e.Body.(type) {
		case *eventlog.Observed:
			decoded = slices.Concat(decoded, body.Object, body.Delta)
		case *eventlog.Epoch:
			decoded = append(decoded, body.Config...)
		}
	}
	if !shown.Load() || !bytes.Contains(decoded, []byte(label)) || !bytes.Contains(decoded, []byte(extender.URL)) {
		t.Fatal("the extender did not get the whole pod, or the search misses the pod or the configuration")
	}
	cache, err := os.ReadFile(filepath.Join(b.DataDir, "state.db"))
	must(t, err)
	for place, text := range map[string][]byte{"log": decoded, "state cache": cache, "output": []byte(b.Output())} {
		for _, hidden := range []string{secret, strings.Split(string(key), "\n")[3], encode(key)[200:260]} {
			if bytes.Contains(text, []byte(hidden)) {
				t.Errorf("the %s holds %q", place, hidden)
			}
		}
	}
}
