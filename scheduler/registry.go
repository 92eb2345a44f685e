package scheduler

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/custom"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/plugins/dynamicresources"
	"github.com/berth-scheduler/berth/scheduler/plugins/imagelocality"
	"github.com/berth-scheduler/berth/scheduler/plugins/interpodaffinity"
	"github.com/berth-scheduler/berth/scheduler/plugins/nodeaffinity"
	"github.com/berth-scheduler/berth/scheduler/plugins/nodeconditions"
	"github.com/berth-scheduler/berth/scheduler/plugins/nodename"
	"github.com/berth-scheduler/berth/scheduler/plugins/nodeports"
	"github.com/berth-scheduler/berth/scheduler/plugins/noderesources"
	"github.com/berth-scheduler/berth/scheduler/plugins/nodeunschedulable"
	"github.com/berth-scheduler/berth/scheduler/plugins/nodevolumelimits"
	"github.com/berth-scheduler/berth/scheduler/plugins/podtopologyspread"
	"github.com/berth-scheduler/berth/scheduler/plugins/schedulinggates"
	"github.com/berth-scheduler/berth/scheduler/plugins/selectorspread"
	"github.com/berth-scheduler/berth/scheduler/plugins/tainttoleration"
	"github.com/berth-scheduler/berth/scheduler/plugins/volumebinding"
	"github.com/berth-scheduler/berth/scheduler/plugins/volumerestrictions"
	"github.com/berth-scheduler/berth/scheduler/plugins/volumezone"
)

var stock = map[string]func(framework.Settings) (framework.Plugin, error){
	dynamicresources.Name:      dynamicresources.New,
	imagelocality.Name:         imagelocality.New,
	interpodaffinity.Name:      interpodaffinity.New,
	nodeaffinity.Name:          nodeaffinity.New,
	nodeconditions.Name:        nodeconditions.New,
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

// Registry is the plugins of a program. The zero value is the stock set.
type Registry struct {
	catalog config.Catalog
	added   custom.Set
}

// Plugins returns those that With added.
func (r Registry) Plugins() custom.Set { return r.added }

// Catalog is what a configuration needs to know of the plugins.
func (r Registry) Catalog() config.Catalog { return r.catalog }

// Annotations returns the keys that any of the plugins reads, enabled or not,
// so that a log has the inputs of every other configuration too.
func (r Registry) Annotations() []string {
	return slices.Concat(volumebinding.Annotations, nodevolumelimits.Annotations, volumezone.Annotations)
}

func (r Registry) build(name string, settings framework.Settings) (framework.Plugin, error) {
	build := stock[name]
	if build == nil {
		return nil, errors.Newf("this program has no plugin %q", name)
	}
	return build(settings)
}
