package isolation

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// The binder knows a refusal by admission only from the API server's words, which these tests pin.

// bindOnce gives a binder one order for the pod, and one Run. Only an answer that proves that nothing was written ends it so soon.
func bindOnce(ctx context.Context, c *cluster.Cluster, pod *corev1.Pod) *eventlog.Outcome {
	version, _ := strconv.ParseUint(pod.ResourceVersion, 10, 64)
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
	b := binder.New(binder.Options{Client: c.Client})
	b.Submit(binder.Order{Seq: 1, Subject: pod, Decision: &eventlog.Decision{Pod: ref, Version: version, Action: eventlog.ActionBind, Node: "a"}})
	task := b.Start(nil, time.Now())[0]
	task.Run(ctx)
	return b.Finish(task, time.Now())
}

func TestAWebhooksRefusalProvesThatNothingWasWritten(t *testing.T) {
	c := guardedCluster(t, "2")
	c.Create(cluster.Pod(crowdMember(0), "", ""))
	cases := map[string]webhookOptions{"is dead": {}, "hangs": {review: hanging, timeoutSeconds: 1}}
	for _, code := range []int32{0, http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError} {
		cases[fmt.Sprint("denies with the code ", code)] = webhookOptions{review: denying(code)}
	}
	for name, options := range cases {
		options.resources = bindingsAndStatus
		hook := installWebhook(t, c, options)
		outcome := bindOnce(t.Context(), c, c.GetPod(crowdMember(0)))
		if outcome == nil || outcome.Result != eventlog.ResultFailed || outcome.Webhook != webhookName {
			t.Errorf("behind a webhook that %s the outcome is %+v", name, outcome)
		}
		hook.remove()
	}
}

func TestAnAdmissionPolicyIsNamedLikeAWebhook(t *testing.T) {
	c := guardedCluster(t, "2")
	manifest := c.WriteFile("policy.yaml", `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-bindings}
spec:
  matchConstraints:
    objectSelector: {}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding], resourceNames: [policed]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-bindings}
spec: {policyName: no-bindings, validationActions: [Deny]}`)
	c.Kubectl("create", "-f", manifest)
	defer c.Kubectl("delete", "-f", manifest)
	c.Create(cluster.Pod("policed", "", ""))
	c.Eventually(func() error {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "policed"}, Target: corev1.ObjectReference{Name: "a"}}
		if c.Client.CoreV1().Pods(metav1.NamespaceDefault).Bind(t.Context(), binding, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}) == nil {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
	if outcome := bindOnce(t.Context(), c, c.GetPod("policed")); outcome == nil || outcome.Webhook != "no-bindings" {
		t.Errorf("the outcome is %+v", outcome)
	}
}
