package binder

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Poster makes the two requests that every pod needs, so that a caller can supply a cheaper way to make them. Its
// errors are those of client-go. Bind must send its request only once, because the answer to a second says nothing
// about the first.
type Poster interface {
	Bind(context.Context, *corev1.Binding) error
	CreateEvent(context.Context, *eventsv1.Event) error
}

// Clients is a Poster over ordinary clientsets. With two different ones, Events do not use up the bindings' rate
// limit.
type Clients struct{ Bindings, Events kubernetes.Interface }

// Bind implements Poster.
func (c Clients) Bind(ctx context.Context, binding *corev1.Binding) error {
	core := c.Bindings.CoreV1()
	client, _ := core.RESTClient().(*rest.RESTClient)
	if client == nil {
		// A fake clientset has no REST client, and never sends anything twice.
		return core.Pods(binding.Namespace).Bind(ctx, binding, metav1.CreateOptions{})
	}
	request := client.Post().Namespace(binding.Namespace).Resource("pods").Name(binding.Name).SubResource("binding")
	return request.MaxRetries(0).Body(binding).Do(ctx).Error()
}

// CreateEvent implements Poster.
func (c Clients) CreateEvent(ctx context.Context, event *eventsv1.Event) error {
	_, err := c.Events.EventsV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return err
}
