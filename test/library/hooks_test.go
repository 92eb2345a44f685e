package library

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/plugin"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// ledger is the world outside, in which plugins note their calls.
type ledger struct {
	mu    sync.Mutex
	calls map[string][]string // by pod
	// during, if set, runs in a step of the plugin Ledger and gives its result.
	during func(step string, pod *corev1.Pod) error
}

func newLedger() *ledger { return &ledger{calls: map[string][]string{}} }

func (l *ledger) define(name string) plugin.Definition {
	return plugin.Define(name, func(struct{}) (*clerk, error) { return &clerk{ledger: l, name: name}, nil })
}

func (l *ledger) wait(c *cluster.Cluster, pod, first string) {
	c.Eventually(func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if got := strings.Join(l.calls[pod], " "); !strings.HasPrefix(got, first) {
			return errors.Newf("the calls for %s are %q, want %q first", pod, got, first)
		}
		return nil
	})
}

type clerk struct {
	*ledger
	name     string
	reserved bool
}

func (k *clerk) step(step string, pod *corev1.Pod) error {
	k.mu.Lock()
	k.reserved = true
	k.calls[pod.Name] = append(k.calls[pod.Name], strings.TrimPrefix(k.name+"."+step, "Ledger."))
	k.mu.Unlock()
	pod.Labels = map[string]string{"scribbled": "on"}
	if k.during == nil || k.name != "Ledger" {
		return nil
	}
	return k.during(step, pod)
}

func (k *clerk) Filter(plugin.View, plugin.Pod, plugin.Node) (*plugin.Rejection, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.reserved {
		return nil, errors.New("this Filter can see what Reserve did")
	}
	return nil, nil
}

func (k *clerk) Reserve(_ context.Context, p *corev1.Pod, _ string) error {
	return k.step("Reserve", p)
}
func (k *clerk) PreBind(_ context.Context, p *corev1.Pod, _ string) error {
	return k.step("PreBind", p)
}
func (k *clerk) Unreserve(_ context.Context, p *corev1.Pod, _ string) { _ = k.step("Unreserve", p) }
func (k *clerk) PostBind(_ context.Context, p *corev1.Pod, _ string)  { _ = k.step("PostBind", p) }

func TestUnreserveFollowsEveryFailure(t *testing.T) {
	c, l := cluster.New(t), newLedger()
	p := newProgram(t, c, scheduler.Registry{}.With(l.define("Ledger"), l.define("Last")), "")
	var relabel sync.Once
	l.during = func(step string, pod *corev1.Pod) error {
		decided, err := logged(p.Storage.Dir, func(d *eventlog.Decision) bool { return d.Pod.UID == pod.UID && d.Action == eventlog.ActionBind })
		if t.Context().Err() == nil && (len(decided) == 0 || !isWhole(pod)) {
			t.Errorf("%s of %s came before its decision was in the log (%v), or with a trimmed pod", step, pod.Name, err)
		}
		switch pod.Name + " " + step {
		case "no-reserve Reserve":
			// A timeout of the plugin's own request is no reason to hold the room.
			return apierrors.NewTimeoutError("the licence server is away", 0)
		case "no-prebind PreBind", "no-prebind Unreserve", "plain PostBind":
			panic("out of ink")
		case "changed PreBind":
			relabel.Do(func() { c.Kubectl("label", "pod", "changed", "moved=yes") })
		}
		return nil
	}
	c.Create(cluster.Node("a", "4", "8Gi"))
	p.start()
	for _, name := range []string{"plain", "no-reserve", "no-prebind", "changed"} {
		c.Create(secretive(cluster.Pod(name, "100m", "")))
	}
	const prepared, undone = "Reserve Last.Reserve PreBind Last.PreBind ", "Last.Unreserve Unreserve"
	l.wait(c, "plain", prepared+"PostBind Last.PostBind")
	l.wait(c, "no-reserve", "Reserve "+undone+" Reserve")
	c.WaitPending("no-reserve", `running Reserve plugin "Ledger": Timeout: the licence server is away`)
	l.wait(c, "no-prebind", "Reserve Last.Reserve PreBind "+undone)
	c.WaitPending("no-prebind", `running PreBind plugin "Ledger": panic: out of ink`)
	l.wait(c, "changed", prepared+undone+" "+prepared+"PostBind")
	wantBound(t, c, "changed", "a")
	p.stop()
	if slices.Contains(l.calls["plain"], "Unreserve") {
		t.Errorf("a pod that was bound was unreserved: %v", l.calls["plain"])
	}
}

func TestReserveIsCalledAgainAfterATakeover(t *testing.T) {
	c, l := cluster.New(t), newLedger()
	c.CreateYAML(`
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, provisioner: example.com/slow, volumeBindingMode: WaitForFirstConsumer}`)
	c.Create(cluster.Node("a", "4", "8Gi"))
	p := newProgram(t, c, scheduler.Registry{}.With(l.define("Ledger")), "")
	p.start()
	// Nothing provisions these volumes, so the decisions stay open.
	for _, name := range []string{"stays", "leaves"} {
		c.CreateYAML(`
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ` + name + `, namespace: default},
 spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		pod := cluster.Pod(name, "100m", "")
		pod.Spec.Volumes = []corev1.Volume{{Name: "data"}}
		pod.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		c.Create(pod)
		l.wait(c, name, "Reserve")
	}
	p.stop()
	c.Delete(c.GetPod("leaves"))
	p.start()
	l.wait(c, "stays", "Reserve Reserve")
	l.wait(c, "leaves", "Reserve Unreserve")
	c.Delete(c.GetPod("stays"))
	l.wait(c, "stays", "Reserve Reserve Unreserve")
}
