package recorder

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const workloads = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: c, image: i}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: nightly}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
`

// The role is one that was written for an earlier version, plus the right to list Jobs but not to watch them.
func TestForbiddenOptionalKindIsSkippedAndSaysSo(t *testing.T) {
	bothWays(t, func(t *testing.T, shared bool) {
		c := cluster.New(t)
		c.CreateYAML(workloads)
		name := strings.ToLower(strings.ReplaceAll(t.Name(), "/", "-"))
		user, err := c.User(name)
		must(t, err)
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
		role.Rules = []rbacv1.PolicyRule{{Verbs: []string{"list"}, APIGroups: []string{"batch"}, Resources: []string{"jobs"}}}
		for kind := range eventlog.Kinds() {
			if !kind.Optional() {
				role.Rules = append(role.Rules, rbacv1.PolicyRule{
					Verbs: []string{"list", "watch"}, APIGroups: []string{kind.Resource().Group}, Resources: []string{kind.Resource().Resource},
				})
			}
		}
		c.Create(role, &rbacv1.ClusterRoleBinding{
			ObjectMeta: role.ObjectMeta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
		})
		c.Eventually(func() error { // the authoriser learns of roles through a cache
			_, err := recorder.List(t.Context(), user.Client)
			return err
		})

		s := start(t, user.Client, shared, recorder.Options{})
		s.converge(user.Client)
		s.until(func() error {
			if !shared && !strings.Contains(s.output.String(), "may not be watched") {
				return errors.New("nothing was said of the watch")
			}
			return s.Status()
		})
		if !s.views[eventlog.KindDaemonSet][0].Absent || s.Len(eventlog.KindJob) != 1 {
			t.Errorf("%d DaemonSets and %d Jobs are recorded", s.Len(eventlog.KindDaemonSet), s.Len(eventlog.KindJob))
		}
		if text := s.output.String(); strings.Count(text, "Grant list and watch on daemonsets.apps") != 1 {
			t.Errorf("output:\n%s", text)
		}
	})
}
