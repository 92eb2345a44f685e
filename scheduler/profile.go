package scheduler

import (
	"slices"

	"github.com/cockroachdb/errors"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
)

// profile is a configured profile with its plugins built.
type profile struct {
	name          string
	gates         []*enabled[framework.Gate]
	filters       []*filterPlugin // in the order of PreFilter, followed by those that are enabled only at Filter
	filterOrder   []int           // indexes into filters, in the order of Filter
	scorers       []*scorePlugin
	preempts      bool
	hasPostFilter bool
	// hasCustomFilter says that a filter may read anything of a pod, so that no two pods count as alike.
	hasCustomFilter          bool
	percentageOfNodesToScore int32

	groups          config.Groups
	scoredResources []configv1.ResourceSpec // NodeResourcesFit's, by which a topology domain is scored too
	weights         *weights                // nil until an Assessment needs them
}

// enabled is a plugin at one extension point of one profile. T is that point's interface.
type enabled[T any] struct {
	name   string
	id     int // unique in the configuration, from 1; it names the plugin's columns
	scope  framework.Scope
	plugin T
	waker  framework.Waker // the same plugin, or nil if it is no Waker
}

// local reports whether the plugin reads only the pod's spec and one node, so that its results can be cached.
func (e *enabled[T]) local() bool { return e.scope != framework.Everything }

type filterPlugin struct {
	*enabled[framework.FilterPlugin]
	refuser                 framework.Refuser // the same plugin, or nil if it is no Refuser
	preFilters, postFilters bool              // whether the profile enables it at those points
}

type scorePlugin struct {
	*enabled[framework.ScorePlugin]
	weight int64
}

// notLocal returns a copy of the plugin whose results are not cached.
func (p *scorePlugin) notLocal() *scorePlugin {
	wider := *p.enabled
	wider.scope = framework.Everything
	return &scorePlugin{enabled: &wider, weight: p.weight}
}

// profileBuilder builds each plugin once for a profile, however many extension points it is enabled at.
type profileBuilder struct {
	registry Registry
	settings framework.Settings
	built    map[string]framework.Plugin
	lastID   int
	err      error
}

func buildProfiles(c *config.Config, behaviours config.Behaviours, registry Registry) (profiles []*profile, _ error) {
	b := &profileBuilder{registry: registry}
	for i := range c.Profiles {
		stated := &c.Profiles[i]
		b.settings = framework.Settings{Args: &stated.Args, Behaviours: behaviours}
		// Only DynamicResources can find the devices for a resource that NodeResourcesFit passes over.
		b.settings.Behaviours.DRAExtendedResource = behaviours.DRAExtendedResource && slices.Contains(stated.Filter, dynamicresources.Name)
		b.built = map[string]framework.Plugin{}
		profiles = append(profiles, b.profile(stated))
		if b.err != nil {
			return nil, errors.Wrapf(b.err, "profile %q", stated.Name)
		}
	}
	return profiles, nil
}

func (b *profileBuilder) profile(stated *config.Profile) *profile {
	p := &profile{name: stated.Name, preempts: slices.Contains(stated.PostFilter, defaultpreemption.Name)}
	p.groups = stated.Groups
	p.scoredResources = stated.Args.Fit.ScoringStrategy.Resources
	p.hasPostFilter = len(stated.PostFilter) > 0
	p.percentageOfNodesToScore = stated.PercentageOfNodesToScore
	for _, name := range stated.PreEnqueue {
		// Next itself holds a preemptor back while its victims are being evicted.
		if name != defaultpreemption.Name {
			p.gates = append(p.gates, enable[framework.Gate](b, name))
		}
	}
	var names []string
	for _, name := range slices.Concat(stated.PreFilter, stated.Filter) {
		if slices.Contains(names, name) {
			continue
		}
		names = append(names, name)
		f := &filterPlugin{
			enabled:     enable[framework.FilterPlugin](b, name),
			preFilters:  slices.Contains(stated.PreFilter, name),
			postFilters: slices.Contains(stated.PostFilter, name),
		}
		f.refuser, _ = f.plugin.(framework.Refuser)
		p.filters = append(p.filters, f)
	}
	for _, name := range stated.Filter {
		p.filterOrder = append(p.filterOrder, slices.Index(names, name))
		p.hasCustomFilter = p.hasCustomFilter || b.registry.added.Find(name) != nil
	}
	for _, score := range stated.Score {
		p.scorers = append(p.scorers, &scorePlugin{enabled: enable[framework.ScorePlugin](b, score.Name), weight: score.Weight})
	}
	return p
}

// enable returns the named plugin at the extension point T. It leaves any error in b.err.
func enable[T any](b *profileBuilder, name string) *enabled[T] {
	b.lastID++
	e := &enabled[T]{name: name, id: b.lastID}
	if b.built[name] == nil {
		built, err := b.registry.build(name, b.settings)
		if err != nil {
			b.err = errors.CombineErrors(b.err, errors.Wrapf(err, "plugin %s", name))
			return e
		}
		b.built[name] = built
	}
	instance := b.built[name]
	typed, ok := instance.(T)
	if !ok {
		b.err = errors.CombineErrors(b.err, errors.Newf("plugin %s is enabled at an extension point that it lacks", name))
	}
	e.plugin = typed
	e.scope = instance.Scope()
	e.waker, _ = instance.(framework.Waker)
	return e
}
