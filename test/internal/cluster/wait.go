package cluster

import (
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Eventually waits until check returns nil, and fails the test with its last error otherwise.
func (c *Cluster) Eventually(check func() error) {
	c.t.Helper()
	c.must(errors.Wrapf(Poll(c.t.Context(), check), "after %s", Patience))
}

// GetPod returns the pod "name" or "namespace/name" as it is now.
func (c *Cluster) GetPod(name string) *corev1.Pod {
	c.t.Helper()
	return c.WaitPod(name, "there", func(*corev1.Pod) bool { return true })
}

// Pods returns the pods of every namespace.
func (c *Cluster) Pods() []corev1.Pod {
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods("").List(c.t.Context(), metav1.ListOptions{})
	c.must(err)
	return list.Items
}

// WaitPod waits until a pod is as wanted, and returns it. The words describe that state in a failure.
func (c *Cluster) WaitPod(name, words string, wanted func(*corev1.Pod) bool) (pod *corev1.Pod) {
	c.t.Helper()
	namespace, base := splitName(name)
	c.Eventually(func() (err error) {
		if pod, err = c.Client.CoreV1().Pods(namespace).Get(c.t.Context(), base, metav1.GetOptions{}); err != nil {
			return errors.WithStack(err)
		}
		if !wanted(pod) {
			return errors.Newf("pod %s is not %s: node %q, message %q", name, words, pod.Spec.NodeName, PendingMessage(pod))
		}
		return nil
	})
	return pod
}

// WaitBound waits until a pod is bound, and returns its node.
func (c *Cluster) WaitBound(name string) string {
	c.t.Helper()
	return c.WaitPod(name, "bound", func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }).Spec.NodeName
}

// WaitPending waits until a scheduler has refused a pod with a message that contains text, and returns the message.
func (c *Cluster) WaitPending(name, text string) string {
	c.t.Helper()
	return PendingMessage(c.WaitPod(name, "pending with "+text, func(pod *corev1.Pod) bool {
		message := PendingMessage(pod)
		return message != "" && strings.Contains(message, text)
	}))
}

// WaitAllBound waits until every pod is bound.
func (c *Cluster) WaitAllBound() {
	c.t.Helper()
	c.Eventually(func() error {
		list, err := c.Client.CoreV1().Pods("").List(c.t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=", Limit: 1})
		if err == nil && len(list.Items) > 0 {
			return errors.Newf("pod %s is not bound: %q", list.Items[0].Name, PendingMessage(&list.Items[0]))
		}
		return errors.WithStack(err)
	})
}

// PendingMessage is a scheduler's reason for not binding a pod, or empty if the pod is bound or has not been tried.
func PendingMessage(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse && pod.Spec.NodeName == "" {
			return condition.Message
		}
	}
	return ""
}
