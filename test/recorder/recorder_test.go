package recorder

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func pod(name string) *corev1.Pod { return cluster.Pod(name, "1", "1Gi") }

func patchPod(t *testing.T, c *cluster.Cluster, name, patch string, subresource ...string) {
	t.Helper()
	_, err := c.Client.CoreV1().Pods("default").Patch(t.Context(), name, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{FieldManager: "tester"}, subresource...)
	must(t, err)
}

func TestRecordsChangesInOrderAndNoSecrets(t *testing.T) {
	bothWays(t, func(t *testing.T, shared bool) {
		c := cluster.New(t)
		first := pod("first")
		first.Annotations = map[string]string{"token": "hunter2"}
		first.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
		c.Create(cluster.Node("a", "4", "8Gi"), first)
		l := newLine(t, c.Config)
		s := start(t, l.client, shared, recorder.Options{KeepWhole: true})
		if shared {
			s.factory.Core().V1().Pods().Informer()
		}
		s.converge(c.Client)

		c.Create(pod("second"))
		patchPod(t, c, "first", `{"metadata":{"annotations":{"more":"hunter2"}}}`)
		patchPod(t, c, "first", `{"status":{"phase":"Succeeded","message":"hunter2"}}`, "status")
		c.Delete(pod("second"))
		s.converge(c.Client)

		if diff := cmp.Diff([]string{"added first", "added second", "changed first", "changed second", "deleted second"}, s.story(eventlog.KindPod)); diff != "" {
			t.Error(diff)
		}
		if i := slices.IndexFunc(s.events, func(o *eventlog.Observed) bool { return bytes.Contains(o.Object, []byte("hunter2")) }); i >= 0 {
			t.Errorf("the secret is in %+v", s.events[i])
		}
		key := eventlog.Key{Namespace: "default", Name: "first"}
		if manager := s.objects[eventlog.KindPod][key].Manager; manager != "tester" {
			t.Errorf("manager = %q", manager)
		}
		if whole, ok := s.Pod(key); !ok || len(whole.Spec.Containers[0].Env) != 1 {
			t.Errorf("the whole pod is %v", whole)
		}
		if _, ok := s.Node("a"); !ok || l.podWatches() != 1 || s.output.String() != "" || s.Status() != nil {
			t.Errorf("node kept: %t; watches of pods: %d; status: %v; output: %s", ok, l.podWatches(), s.Status(), s.output.String())
		}

		s.newTerm()
		if s.converge(c.Client); len(s.events) > 0 {
			t.Errorf("a new term logged %d events of an unchanged cluster", len(s.events))
		}
	})
}

func TestListsInPagesAndTurnsAnOverflowIntoAView(t *testing.T) {
	c := cluster.New(t)
	const count = 1100
	behind := start(t, c.Client, false, recorder.Options{Backlog: 50})
	behind.converge(c.Client)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error {
			_, err := c.Client.SchedulingV1().PriorityClasses().Create(t.Context(), cluster.PriorityClass(fmt.Sprint("c", i), 1), metav1.CreateOptions{})
			return err
		})
	}
	must(t, group.Wait())
	if behind.converge(c.Client); len(behind.views[eventlog.KindPriorityClass]) < 2 {
		t.Error("the overflow gave no view")
	}
	late := start(t, c.Client, false, recorder.Options{})
	if late.converge(c.Client); len(late.objects[eventlog.KindPriorityClass]) < count {
		t.Errorf("listed %d classes of %d", len(late.objects[eventlog.KindPriorityClass]), count)
	}
	must(t, c.Client.SchedulingV1().PriorityClasses().DeleteCollection(t.Context(), metav1.DeleteOptions{},
		metav1.ListOptions{FieldSelector: "metadata.name!=system-node-critical,metadata.name!=system-cluster-critical"}))
}

func TestStandbyBehindTheLogReadsAfresh(t *testing.T) {
	bothWays(t, func(t *testing.T, shared bool) {
		c := cluster.New(t)
		l := newLine(t, c.Config)
		l.set(&l.deaf)
		standby, leader := start(t, l.client, shared, recorder.Options{}), start(t, c.Client, false, recorder.Options{})
		standby.converge(c.Client)
		c.Create(pod("unheard"))
		leader.converge(c.Client)

		standby.objects, standby.highest = leader.objects, leader.highest
		standby.newTerm()
		if standby.converge(c.Client); len(standby.events) > 0 || standby.views[eventlog.KindPod][0].Restored {
			t.Errorf("logged %v, from the view %+v", standby.story(eventlog.KindPod), standby.views[eventlog.KindPod][0])
		}
	})
}

func TestLogAheadOfTheServerMeansRestored(t *testing.T) {
	bothWays(t, func(t *testing.T, shared bool) {
		c := cluster.New(t)
		s := start(t, c.Client, shared, recorder.Options{})
		s.converge(c.Client)
		s.highest[eventlog.KindPod] = 1 << 40
		s.newTerm()
		s.converge(c.Client)
		if !s.views[eventlog.KindPod][0].Restored || s.views[eventlog.KindNode][0].Restored {
			t.Error("the view of pods, and that alone, should be restored")
		}
		c.Create(pod("after"))
		s.converge(c.Client)
	})
}

func TestOutageLosesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, shared bool) {
		c := cluster.New(t)
		c.Create(pod("kept"), pod("deleted"), pod("reborn"))
		l := newLine(t, c.Config)
		l.connect(nil)
		s := start(t, l.client, shared, recorder.Options{})
		s.statusSays("waiting for the API server")
		l.connect(c.Config)
		s.converge(c.Client)
		s.until(s.Status)
		if text := s.output.String(); strings.Count(text, "waiting for the API server") != 1 {
			t.Errorf("an outage should be logged once:\n%s", text)
		}

		l.connect(nil)
		c.Delete(pod("deleted"), pod("reborn"))
		c.Create(pod("z"), pod("reborn"), pod("a"), cluster.Node("n", "1", "1Gi"))
		patchPod(t, c, "kept", `{"metadata":{"labels":{"new":"label"}}}`)
		l.set(&l.expired)
		l.connect(c.Config)
		if s.converge(c.Client); len(s.views[eventlog.KindPod]) < 2 {
			t.Error("the expired watch gave no view")
		}
		c.Create(pod("after"))
		s.converge(c.Client)
	})
}

func TestForbiddenListBlocksAndSaysSo(t *testing.T) {
	bothWays(t, func(t *testing.T, shared bool) {
		c := cluster.New(t)
		name := strings.ToLower(strings.ReplaceAll(t.Name(), "/", "-"))
		user, err := c.User(name)
		must(t, err)
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for kind := range eventlog.Kinds() {
			role.Rules = append(role.Rules, rbacv1.PolicyRule{
				Verbs: []string{"list", "watch"}, APIGroups: []string{kind.Resource().Group}, Resources: []string{kind.Resource().Resource},
			})
		}
		partial := role.DeepCopy()
		partial.Rules = partial.Rules[1:]
		c.Create(partial, &rbacv1.ClusterRoleBinding{
			ObjectMeta: role.ObjectMeta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
		})
		s := start(t, user.Client, shared, recorder.Options{})
		s.statusSays("waiting for pods: listing pods: pods is forbidden")
		if s.drain(); len(s.views[eventlog.KindPod]) > 0 {
			t.Error("a forbidden kind had a view")
		}
		if _, err := recorder.List(t.Context(), user.Client); !strings.Contains(errors.FlattenHints(err), "Grant list and watch on pods") {
			t.Errorf("List: %v", err)
		}
		_, err = c.Client.RbacV1().ClusterRoles().Update(t.Context(), role, metav1.UpdateOptions{})
		must(t, err)
		s.converge(c.Client)
		if text := s.output.String(); !strings.Contains(text, "Grant list and watch on pods") {
			t.Errorf("output:\n%s", text)
		}
	})
}

// A younger cluster without the devices API stands in for one restored from an old backup.
func TestServerGoesBackAndLacksAKind(t *testing.T) {
	c := cluster.New(t)
	young := cluster.NewWith(t, cluster.Options{APIServerFlags: map[string]string{"runtime-config": "resource.k8s.io/v1=false"}})
	young.Create(pod("restored"))
	c.Create(pod("lost"))
	c.CreateYAML("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}")
	for i := range 300 {
		patchPod(t, c, "lost", fmt.Sprintf(`{"metadata":{"labels":{"n":"%d"}}}`, i))
	}
	l := newLine(t, c.Config)
	sessions := []*session{start(t, l.client, false, recorder.Options{}), start(t, l.client, true, recorder.Options{})}
	for _, s := range sessions {
		s.converge(c.Client)
	}

	l.connect(young.Config)
	for i, s := range sessions {
		s.converge(young.Client)
		if !slices.ContainsFunc(s.views[eventlog.KindPod], func(v *recorder.View) bool { return v.Restored }) {
			t.Errorf("session %d: no view is marked as restored", i)
		}
		if views := s.views[eventlog.KindDeviceClass]; !views[len(views)-1].Absent {
			t.Errorf("session %d: the view is not marked as absent", i)
		}
		young.Create(pod(fmt.Sprint("after-", i)))
		s.converge(young.Client)
		s.until(s.Status)
	}

	embedded := start(t, young.Client, true, recorder.Options{})
	if embedded.converge(young.Client); !embedded.views[eventlog.KindResourceSlice][0].Absent {
		t.Error("with shared informers, the view is not marked as absent")
	}
}

func TestSkippedDevicesAreNotExpected(t *testing.T) {
	c := cluster.New(t)
	s := start(t, c.Client, false, recorder.Options{SkipDevices: true})
	if s.converge(c.Client); slices.Contains(s.feed.Kinds(), eventlog.KindResourceSlice) || len(s.views) != len(s.feed.Kinds()) {
		t.Errorf("kinds: %v", s.feed.Kinds())
	}
}
