package scheduler

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// profile is a configured profile with its plugins built.
type profile struct {
	name        string
	gates       []*role[framework.Gate]
	checks      []*check // in PreFilter order, then those that only filter
	filterOrder []int    // indexes into checks
	refusers    []refuser
	scorers     []*weighted
	preempts    bool
	// private says that a plugin may read anything of a pod, so that no two pods count as alike.
	private bool
}

// role is a plugin at one extension point.
type role[T any] struct {
	name   string
	id     int // unique in the configuration, from 1
	scope  framework.Scope
	plugin T
	waker  framework.Waker
}

func (r *role[T]) local() bool { return r.scope != framework.Everything }

type check struct {
	*role[framework.FilterPlugin]
	preFilters, postFilters bool
}

// refuser is a check whose plugin may reject a pod before any filter runs.
type refuser struct {
	framework.Refuser
	check *check
}

type weighted struct {
	*role[framework.ScorePlugin]
	weight int64
}

// profileBuilder builds each plugin of a profile once, and keeps the first error.
type profileBuilder struct {
	registry Registry
	settings framework.Settings
	built    map[string]framework.Plugin
	ids      *int
	err      error
}

func buildProfiles(c *config.Config, behaviours config.Behaviours, registry Registry) ([]*profile, error) {
	var profiles []*profile
	ids := 0
	for i := range c.Profiles {
		stated := &c.Profiles[i]
		b := &profileBuilder{registry, framework.Settings{Args: &stated.Args, Behaviours: behaviours}, map[string]framework.Plugin{}, &ids, nil}
		if profiles = append(profiles, b.profile(stated)); b.err != nil {
			return nil, errors.Wrapf(b.err, "profile %q", stated.Name)
		}
	}
	return profiles, nil
}

func (b *profileBuilder) profile(stated *config.Profile) *profile {
	p := &profile{name: stated.Name, preempts: slices.Contains(stated.PostFilter, defaultpreemption.Name)}
	for _, name := range stated.PreEnqueue {
		// Preemption's hold on a pod is the core's own doing.
		if name != defaultpreemption.Name {
			p.gates = append(p.gates, cast[framework.Gate](b, name))
		}
	}
	var names []string
	for _, name := range slices.Concat(stated.PreFilter, stated.Filter) {
		if !slices.Contains(names, name) {
			names = append(names, name)
			p.checks = append(p.checks, &check{
				cast[framework.FilterPlugin](b, name), slices.Contains(stated.PreFilter, name), slices.Contains(stated.PostFilter, name),
			})
		}
	}
	for _, check := range p.checks {
		if plugin, refuses := check.plugin.(framework.Refuser); refuses {
			p.refusers = append(p.refusers, refuser{Refuser: plugin, check: check})
		}
	}
	for _, name := range stated.Filter {
		p.filterOrder = append(p.filterOrder, slices.Index(names, name))
		p.private = p.private || stock[name] == nil
	}
	for _, score := range stated.Score {
		p.scorers = append(p.scorers, &weighted{cast[framework.ScorePlugin](b, score.Name), score.Weight})
	}
	return p
}

func cast[T any](b *profileBuilder, name string) *role[T] {
	*b.ids++
	r := &role[T]{name: name, id: *b.ids}
	plugin := b.built[name]
	if plugin == nil {
		var err error
		if plugin, err = b.registry.build(name, b.settings); err != nil {
			b.err = errors.CombineErrors(b.err, errors.Wrapf(err, "plugin %s", name))
			return r
		}
		b.built[name] = plugin
	}
	var ok bool
	if r.plugin, ok = plugin.(T); !ok {
		b.err = errors.CombineErrors(b.err, errors.Newf("plugin %s is enabled at an extension point that it lacks", name))
	}
	r.scope = plugin.Scope()
	r.waker, _ = plugin.(framework.Waker)
	return r
}
