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
		p, instances := &c.Profiles[i], map[string]any{}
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
			pick[plugin.Reserve](instances, p.Reserve), pick[plugin.PreBind](instances, p.PreBind), pick[plugin.PostBind](instances, p.PostBind),
		}
	}
	return h, nil
}

func pick[T any](instances map[string]any, names []string) (picked []named[T]) {
	for _, name := range names {
		if instance, ok := instances[name].(T); ok {
			picked = append(picked, named[T]{name, instance})
		}
	}
	return picked
}

// Reserve stops at the first failure.
func (h *Hooks) Reserve(ctx context.Context, pod *corev1.Pod, node string) error {
	for _, p := range h.profiles[pod.Spec.SchedulerName].reserve {
		if err := call(ctx, p.plugin.Reserve, pod, node); err != nil {
			return errors.Wrapf(err, "running Reserve plugin %q", p.name)
		}
	}
	return nil
}

// Unreserve calls every plugin, the last first. For a pod that is gone, and its profile with it, those of every profile.
func (h *Hooks) Unreserve(ctx context.Context, pod *corev1.Pod, node string) {
	for name, profile := range h.profiles {
		if pod.Spec.SchedulerName != name && pod.Spec.SchedulerName != "" {
			continue
		}
		for _, p := range slices.Backward(profile.reserve) {
			tell(ctx, p.name, p.plugin.Unreserve, pod, node)
		}
	}
}

// PreBind stops at the first failure.
func (h *Hooks) PreBind(ctx context.Context, pod *corev1.Pod, node string) error {
	for _, p := range h.profiles[pod.Spec.SchedulerName].preBind {
		if err := call(ctx, p.plugin.PreBind, pod, node); err != nil {
			return errors.Wrapf(err, "running PreBind plugin %q", p.name)
		}
	}
	return nil
}

// PostBind calls every plugin.
func (h *Hooks) PostBind(ctx context.Context, pod *corev1.Pod, node string) {
	for _, p := range h.profiles[pod.Spec.SchedulerName].postBind {
		tell(ctx, p.name, p.plugin.PostBind, pod, node)
	}
}

// call keeps only an error's text: the binder must not take a plugin's API error for the answer to its own request.
func call(ctx context.Context, step func(context.Context, *corev1.Pod, string) error, pod *corev1.Pod, node string) (err error) {
	defer contain(&err)
	return errors.Handled(step(ctx, pod.DeepCopy(), node))
}

func tell(ctx context.Context, name string, step func(context.Context, *corev1.Pod, string), pod *corev1.Pod, node string) {
	var err error
	func() {
		defer contain(&err)
		step(ctx, pod.DeepCopy(), node)
	}()
	if err != nil {
		slog.ErrorContext(ctx, "a plugin failed", "plugin", name, "pod", pod.Namespace+"/"+pod.Name, "error", err.Error())
	}
}
