package main

import (
	"context"
	"fmt"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	nomination = `{"status":{"nominatedNodeName":%q,"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}}`
	disruption = `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"PreemptionByScheduler"}]}}`
)

func podsByNode(ctx context.Context, client kubernetes.Interface) (map[string][]*corev1.Pod, error) {
	list, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.nodeName!="})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	byNode := map[string][]*corev1.Pod{}
	for i := range list.Items {
		pod := &list.Items[i]
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
	}
	return byNode, nil
}

// preempt makes the writes that a preemption costs any scheduler, and does not wait to see the victims go.
func preempt(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, node string, victims []*corev1.Pod) error {
	if err := patchStatus(ctx, client, pod, fmt.Sprintf(nomination, node)); err != nil {
		return err
	}
	for _, victim := range victims {
		if err := patchStatus(ctx, client, victim, disruption); err != nil {
			return err
		}
		if err := client.CoreV1().Pods(victim.Namespace).Delete(ctx, victim.Name, metav1.DeleteOptions{}); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func patchStatus(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, patch string) error {
	_, err := client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return errors.WithStack(err)
}
