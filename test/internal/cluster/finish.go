package cluster

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"
)

// foreignGoroutines belong to no test: client-go's cached transports, what toxiproxy leaves of a link that is cut
// while data flows, envtest's wait for an API server that ReplaceAPIServer started,
// and a FUSE mount, which outlasts the cluster because the last check reads the log on it.
var foreignGoroutines = []goleak.Option{
	goleak.IgnoreAnyFunction("sigs.k8s.io/controller-runtime/pkg/internal/testing/process.(*State).Start.func1"),
	goleak.IgnoreAnyFunction("github.com/hanwen/go-fuse/v2/fuse.(*Server).loop"),
	goleak.IgnoreAnyFunction("github.com/hanwen/go-fuse/v2/fuse.(*Server).Serve"),
	goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2/toxics.(*NoopToxic).Pipe"),
	goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2.(*ToxicLink).read"),
	goleak.IgnoreAnyFunction("golang.org/x/net/http2.(*ClientConn).readLoop"),
	goleak.IgnoreAnyFunction("net/http.(*http2ClientConn).readLoop"),
	goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
	goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
}

// AllowOvercommit exempts a node that the test itself overfills or shrinks.
func (c *Cluster) AllowOvercommit(node string) { c.overfilled[node] = true }

// finish stops Berth first and the other servers last, since a log may live on them.
func (c *Cluster) finish() {
	for _, berth := range c.berths {
		c.stop(berth)
	}
	for _, log := range c.logs {
		log.check()
	}
	for _, server := range slices.Backward(c.servers) {
		if server.Process != nil {
			server.Kill()
		}
	}
	if err := CheckCapacity(context.Background(), c.Client, c.overfilled); err != nil {
		c.t.Error(err)
	}
	if err := goleak.Find(append([]goleak.Option{c.goroutines}, foreignGoroutines...)...); err != nil {
		c.t.Error(err)
	}
	c.report()
}

func (c *Cluster) stop(berth *Berth) {
	if berth.Process == nil {
		return
	}
	if berth.Running() {
		if err := berth.Stop(); err != nil {
			c.t.Error(err)
		} else if code := berth.ExitCode(); code > 0 {
			c.t.Errorf("berth answered SIGTERM with exit status %d", code)
		}
	}
	if output := berth.Output(); strings.Contains(output, "\npanic: ") || strings.Contains(output, "\nfatal error: ") {
		c.t.Error("berth crashed")
	}
}

func (l *Log) check() {
	t := l.cluster.t
	verify := l.Run("verify")
	if l.Unverifiable {
		if verify.Code == 0 {
			t.Errorf("%s should not verify, but does:\n%s", l.From, verify.Stdout)
		}
		return
	}
	if verify.Code != 0 {
		t.Errorf("berth verify --from %s: exit status %d\n%s%s", l.From, verify.Code, verify.Stdout, verify.Stderr)
		return
	}
	if l.Shadow {
		return
	}
	for _, args := range [][]string{{"replay"}, {"replay", "--closed-loop"}} {
		if replay := l.Run(args...); replay.Code != 0 {
			t.Errorf("berth %s --from %s, with the log's own configuration: exit status %d\n%s%s",
				strings.Join(args, " "), l.From, replay.Code, replay.Stdout, replay.Stderr)
		}
	}
}

func (c *Cluster) report() {
	if !c.t.Failed() {
		if err := os.RemoveAll(c.dir); err != nil {
			c.t.Error(err)
		}
		return
	}
	for _, server := range c.servers {
		if server.Process != nil {
			c.t.Logf("%s ends:\n%s", server.Spec.LogFile, server.Tail(40))
		}
	}
	c.t.Logf("the test's files are kept in %s", c.dir)
}

// CheckCapacity fails if the pods on a node that is not exempt ask for more of anything than it has.
func CheckCapacity(ctx context.Context, client kubernetes.Interface, exempt map[string]bool) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return errors.Wrap(err, "checking for overcommitted nodes")
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return errors.Wrap(err, "checking for overcommitted nodes")
	}
	requested := requestsByNode(pods.Items)
	var faults []error
	for _, node := range nodes.Items {
		for name, sum := range requested[node.Name] {
			if room := node.Status.Allocatable[name]; sum.Cmp(room) > 0 && !exempt[node.Name] {
				faults = append(faults, errors.Newf("node %s is overcommitted: %s %s of %s", node.Name, name, &sum, &room))
			}
		}
	}
	return errors.Join(faults...)
}

func requestsByNode(pods []corev1.Pod) map[string]corev1.ResourceList {
	byNode := map[string]corev1.ResourceList{}
	for _, pod := range pods {
		if byNode[pod.Spec.NodeName] == nil {
			byNode[pod.Spec.NodeName] = corev1.ResourceList{}
		}
		requests := resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{})
		if claim := pod.Status.ExtendedResourceClaimStatus; claim != nil {
			for _, mapping := range claim.RequestMappings {
				delete(requests, corev1.ResourceName(mapping.ResourceName)) // a device class provides it, and not the node
			}
		}
		requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		for name, amount := range requests {
			sum := byNode[pod.Spec.NodeName][name]
			sum.Add(amount)
			byNode[pod.Spec.NodeName][name] = sum
		}
	}
	return byNode
}
