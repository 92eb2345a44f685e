package scale

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

var (
	nodeCount = flag.Int("nodes", 5000, "nodes in BenchmarkLoaded")
	podCount  = flag.Int("pods", 50000, "running pods in BenchmarkLoaded")
)

const (
	replicasEach = 100
	// putsEach is within etcd's limits on a transaction.
	putsEach = 100
)

// loadedCluster holds nodes, and running pods of many Deployments. They are copies of what the API server
// stored for one of each, written straight to its etcd: the API would take minutes for two requests a pod.
func loadedCluster(b *testing.B) *cluster.Cluster {
	b.Helper()
	etcd := startEtcd(b)
	c := cluster.NewWith(b, cluster.Options{APIServerFlags: map[string]string{"etcd-servers": etcd}})
	core := protobufClient(b, c).CoreV1()
	var puts []put
	for i := range *nodeCount {
		n := node(i)
		n.CreationTimestamp = metav1.Now()
		puts = append(puts, putOf(b, "minions", "Node", n))
	}
	var model *corev1.Pod
	for i := range *podCount {
		if i%replicasEach == 0 {
			model = runningPod(b, c, fmt.Sprint("service-", i/replicasEach), nodeName(i%*nodeCount))
			continue
		}
		model.Name, model.Spec.NodeName = fmt.Sprintf("%s%05x", model.GenerateName, i), nodeName(i%*nodeCount)
		puts = append(puts, putOf(b, "pods/"+namespace, "Pod", model))
	}
	batches := slices.Collect(slices.Chunk(puts, putsEach))
	must(b, inParallel(len(batches), 2, func(i int) error { return transact(b.Context(), etcd, batches[i]) }))

	c.Eventually(func() error {
		list, err := core.Pods(namespace).List(b.Context(), metav1.ListOptions{Limit: 1})
		if err == nil && (list.RemainingItemCount == nil || int(*list.RemainingItemCount)+1 != *podCount) {
			return errors.Newf("the API server does not have %d pods", *podCount)
		}
		return errors.WithStack(err)
	})
	return c
}

func runningPod(b *testing.B, c *cluster.Cluster, app, on string) *corev1.Pod {
	b.Helper()
	pods, pod := c.Client.CoreV1().Pods(namespace), replica(app)
	pod.Spec.NodeName = on
	pod, err := pods.Create(b.Context(), pod, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	must(b, err)
	report(pod, creating)
	report(pod, ready)
	pod, err = pods.UpdateStatus(b.Context(), pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	must(b, err)
	return pod
}

// startEtcd returns the URL of an etcd that lasts as long as the benchmark.
func startEtcd(b *testing.B) string {
	b.Helper()
	path, err := tools.Find(b.Context(), "etcd")
	must(b, err)
	client, errClient := process.FreeAddr()
	peer, errPeer := process.FreeAddr()
	dir, errDir := os.MkdirTemp("", "berth-etcd-")
	must(b, errors.Join(errClient, errPeer, errDir))
	b.Cleanup(func() { must(b, os.RemoveAll(dir)) })
	url := "http://" + client
	etcd, err := process.Start(process.Spec{Path: path, LogFile: filepath.Join(dir, "etcd.log"), Args: []string{
		"--data-dir", filepath.Join(dir, "data"), "--listen-client-urls", url, "--advertise-client-urls", url, "--listen-peer-urls", "http://" + peer,
	}})
	must(b, err)
	b.Cleanup(etcd.Kill)
	ctx, cancel := context.WithTimeout(b.Context(), cluster.Patience)
	defer cancel()
	must(b, etcd.WaitHTTP(ctx, url+"/health"))
	return url
}

// put is one write, as etcd's JSON gateway takes it.
type put struct {
	Request struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

// putOf gives an object a UID of its own, and encodes it as the API server stores it.
func putOf(b *testing.B, folder, kind string, object eventlog.Object) (p put) {
	b.Helper()
	object.SetUID(uuid.NewUUID())
	object.SetResourceVersion("")
	object.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	var value bytes.Buffer
	must(b, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(object, &value))
	p.Request.Key, p.Request.Value = []byte("/registry/"+folder+"/"+object.GetName()), value.Bytes()
	return p
}

func transact(ctx context.Context, etcd string, puts []put) error {
	body, err := json.Marshal(map[string][]put{"success": puts})
	if err != nil {
		return errors.WithStack(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, etcd+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return errors.WithStack(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Wrap(err, "writing to etcd")
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.Newf("etcd answers %s: %s", response.Status, answer)
	}
	return errors.WithStack(err)
}
