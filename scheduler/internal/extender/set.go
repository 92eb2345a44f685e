package extender

import (
	"context"
	"log/slog"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// Set is the extenders of a configuration, in calling order. It is safe for concurrent use.
type Set struct {
	clients []*client
}

// New reads the extenders' certificates and keys. It calls none of them.
func New(extenders []configv1.Extender) (*Set, error) {
	s := &Set{}
	for _, e := range extenders {
		c, err := newClient(e)
		if err != nil {
			return nil, errors.Wrapf(err, "the tlsConfig of the extender at %s", publicURL(e.URLPrefix))
		}
		s.clients = append(s.clients, c)
	}
	return s, nil
}

// Close drops the idle connections.
func (s *Set) Close() {
	for _, c := range s.clients {
		c.http.CloseIdleConnections()
	}
}

// Interested says whether e wants to hear of the pod: it manages no resource, or one that the pod names.
func Interested(e *configv1.Extender, pod *corev1.Pod) bool {
	return len(e.ManagedResources) == 0 || slices.ContainsFunc(e.ManagedResources, func(r configv1.ExtenderManagedResource) bool {
		name := corev1.ResourceName(r.Name)
		return uses(pod.Spec.Containers, name) || uses(pod.Spec.InitContainers, name)
	})
}

func uses(containers []corev1.Container, name corev1.ResourceName) bool {
	for i := range containers {
		_, requested := containers[i].Resources.Requests[name]
		_, limited := containers[i].Resources.Limits[name]
		if requested || limited {
			return true
		}
	}
	return false
}

// passOver says whether to go on without c after it failed. A caller that gives up is no
// failure of the extender's, and must not be taken for its consent.
func (c *client) passOver(ctx context.Context, pod *corev1.Pod, err error) bool {
	if !c.Ignorable || ctx.Err() != nil {
		return false
	}
	slog.WarnContext(ctx, "passing over an ignorable extender", "pod", eventlog.RefOf(pod).String(), "error", err.Error())
	return true
}
