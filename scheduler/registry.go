package scheduler

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/custom"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/imagelocality"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/interpodaffinity"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodeaffinity"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodeconditions"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodedeclaredfeatures"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodename"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodeports"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/noderesources"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodeunschedulable"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/nodevolumelimits"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/podtopologyspread"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/schedulinggates"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/selectorspread"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/tainttoleration"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumebinding"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumerestrictions"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumezone"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// builtIn has the constructor of each built-in plugin. scheduler/config/catalog.go lists their extension points.
var builtIn = map[string]func(framework.Settings) (framework.Plugin, error){
	dynamicresources.Name:      dynamicresources.New,
	imagelocality.Name:         imagelocality.New,
	interpodaffinity.Name:      interpodaffinity.New,
	nodeaffinity.Name:          nodeaffinity.New,
	nodeconditions.Name:        nodeconditions.New,
	nodedeclaredfeatures.Name:  nodedeclaredfeatures.New,
	nodename.Name:              nodename.New,
	nodeports.Name:             nodeports.New,
	noderesources.BalancedName: noderesources.NewBalanced,
	noderesources.FitName:      noderesources.NewFit,
	nodeunschedulable.Name:     nodeunschedulable.New,
	nodevolumelimits.Name:      nodevolumelimits.New,
	podtopologyspread.Name:     podtopologyspread.New,
	schedulinggates.Name:       schedulinggates.New,
	selectorspread.Name:        selectorspread.New,
	tainttoleration.Name:       tainttoleration.New,
	volumebinding.Name:         volumebinding.New,
	volumerestrictions.Name:    volumerestrictions.New,
	volumezone.Name:            volumezone.New,
}

// Registry is the plugins of a program. The zero value is the built-in ones.
type Registry struct {
	catalog config.Catalog
	added   custom.Set
}

// With returns a registry that also has these plugins, after the others. It panics, as the
// program starts, if one of them has no extension point, or if its name is taken. A plugin that is named like
// one that came after Kubernetes 1.34 takes that one's place.
func (r Registry) With(plugins ...plugin.Definition) Registry {
	for _, d := range plugins {
		described, err := custom.Describe(&d)
		if err == nil && r.catalog.Taken(d.Name) {
			err = errors.New("that name is taken")
		}
		if err != nil {
			panic(errors.Wrapf(err, "adding the plugin %q", d.Name))
		}
		r = Registry{catalog: r.catalog.With(described), added: append(slices.Clip(r.added), d)}
	}
	return r
}

// Without returns a registry whose default set lacks a plugin. A profile can still enable
// it, and logs that used it can still be read. It panics if there is no such plugin.
func (r Registry) Without(name string) Registry {
	if !r.catalog.Has(name) {
		panic(errors.Newf("removing the plugin %q: there is none of that name", name))
	}
	r.catalog = r.catalog.Without(name)
	return r
}

// Plugins returns the plugins that With added.
func (r Registry) Plugins() custom.Set { return r.added }

// Catalog is what a configuration needs to know of the plugins.
func (r Registry) Catalog() config.Catalog { return r.catalog }

// Annotations returns the annotation keys that any of the plugins reads, enabled or not,
// so that a log has the inputs of every other configuration too.
func (r Registry) Annotations() []string {
	keys := slices.Concat(volumebinding.Annotations, nodevolumelimits.Annotations, volumezone.Annotations)
	for _, d := range r.added {
		keys = append(keys, d.Annotations...)
	}
	return keys
}

func (r Registry) build(name string, settings framework.Settings) (framework.Plugin, error) {
	if d := r.added.Find(name); d != nil {
		return custom.New(d, settings)
	}
	build := builtIn[name]
	if build == nil {
		return nil, errors.Newf("this program has no plugin %q", name)
	}
	return build(settings)
}
