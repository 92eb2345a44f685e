package custom

import (
	"context"
	"log/slog"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// Hooks are the binder's instances of the plugins, which the core never sees.
type Hooks struct {
	profiles map[string]steps
}

type steps struct {
	reserve  []named[plugin.Reserve]
	preBind  []named[plugin.PreBind]
	postBind []named[plugin.PostBind]
}

type named[T any] struct {
	name   string
	plugin T
}

// hooked lists, with repeats, the plugins of the set that a profile runs around a binding.
func (s Set) hooked(p *config.Profile) []string {
	return slices.DeleteFunc(slices.Concat(p.Reserve, p.PreBind, p.PostBind), func(name string) bool { return s.Find(name) == nil })
}

// Hooked reports whether Hooks would ever call anything.
func (s Set) Hooked(c *config.Config) bool {
	return slices.ContainsFunc(c.Profiles, func(p config.Profile) bool { return len(s.hooked(&p)) > 0 })
}

// Hooks builds one instance of each such plugin for each profile.
func (s Set) Hooks(c *config.Config) (*Hooks, error) {
	h := &Hooks{profiles: map[string]steps{}}
	for i := range c.Profiles {
		p := &c.Profiles[i]
		instances := map[string]any{}
		for _, name := range s.hooked(p) {
			if instances[name] != nil {
				continue
			}
			instance, err := instantiate(s.Find(name), &p.Args)
			if err != nil {
				return nil, errors.Wrapf(err, "profile %q: plugin %s", p.Name, name)
			}
			instances[name] = instance
		}
		h.profiles[p.Name] = steps{
			reserve:  pick[plugin.Reserve](instances, p.Reserve),
			preBind:  pick[plugin.PreBind](instances, p.PreBind),
			postBind: pick[plugin.PostBind](instances, p.PostBind),
		}
	}
	return h, nil
}

func pick[T any](instances map[string]any, names []string) (picked []named[T]) {
	for _, name := range names {
		if instance, ok := instances[name].(T); ok {
			picked = append(picked, named[T]{name: name, plugin: instance})
		}
	}
	return picked
}

// Reserve calls the Reserve plugins of the pod's profile, and stops at the first failure.
func (h *Hooks) Reserve(ctx context.Context, pod *corev1.Pod, node string) error {
	for _, p := range h.profiles[pod.Spec.SchedulerName].reserve {
		if err := call(ctx, p.plugin.Reserve, pod, node); err != nil {
			return errors.Wrapf(err, "running Reserve plugin %q", p.name)
		}
	}
	return nil
}

// Unreserve calls the Reserve plugins' Unreserve, in reverse order. The profile of a pod that
// is gone is not known, so the plugins of every profile are then called.
func (h *Hooks) Unreserve(ctx context.Context, pod *corev1.Pod, node string) {
	for name, profile := range h.profiles {
		if pod.Spec.SchedulerName != name && pod.Spec.SchedulerName != "" {
			continue
		}
		for _, p := range slices.Backward(profile.reserve) {
			callAndLog(ctx, p.name, p.plugin.Unreserve, pod, node)
		}
	}
}

// PreBind calls the PreBind plugins of the pod's profile, and stops at the first failure.
func (h *Hooks) PreBind(ctx context.Context, pod *corev1.Pod, node string) error {
	for _, p := range h.profiles[pod.Spec.SchedulerName].preBind {
		if err := call(ctx, p.plugin.PreBind, pod, node); err != nil {
			return errors.Wrapf(err, "running PreBind plugin %q", p.name)
		}
	}
	return nil
}

// PostBind calls the PostBind plugins of the pod's profile.
func (h *Hooks) PostBind(ctx context.Context, pod *corev1.Pod, node string) {
	for _, p := range h.profiles[pod.Spec.SchedulerName].postBind {
		callAndLog(ctx, p.name, p.plugin.PostBind, pod, node)
	}
}

// call runs one hook on a copy of the pod. It keeps only the text of an error, because
// the binder must not take a plugin's API error for the answer to its own request.
func call(ctx context.Context, step func(context.Context, *corev1.Pod, string) error, pod *corev1.Pod, node string) (err error) {
	defer recoverAsError(&err)
	return errors.Handled(step(ctx, pod.DeepCopy(), node))
}

// callAndLog runs a hook that cannot return an error, and logs its panic, if any.
func callAndLog(ctx context.Context, name string, step func(context.Context, *corev1.Pod, string), pod *corev1.Pod, node string) {
	var err error
	func() {
		defer recoverAsError(&err)
		step(ctx, pod.DeepCopy(), node)
	}()
	if err != nil {
		slog.ErrorContext(ctx, "a plugin failed", "plugin", name, "pod", pod.Namespace+"/"+pod.Name, "error", err.Error())
	}
}
