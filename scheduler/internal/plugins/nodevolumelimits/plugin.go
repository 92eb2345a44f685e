package nodevolumelimits

import (
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// Name is the plugin's name in a configuration.
const Name = "NodeVolumeLimits"

// Annotations are those that the plugin reads.
var Annotations = []string{corev1.BetaStorageClassAnnotation, corev1.MigratedPluginsAnnotationKey}

type plugin struct {
	defaults map[string]int32
}

// New returns the plugin.
func New(s framework.Settings) (framework.Plugin, error) {
	return &plugin{defaults: s.Args.VolumeLimits.Defaults}, nil
}

func (*plugin) Scope() framework.Scope { return framework.Everything }

func (p *plugin) PreFilter(in framework.Input) framework.Filtering {
	if len(in.Pod.Value.Spec.Volumes) == 0 {
		return framework.Filtering{}
	}
	for name := range storage.Claims(in.Pod) {
		if storage.Claim(in.Cluster, in.Pod.Namespace, name) == nil {
			return framework.Filtering{Filter: missingClaim(storage.NotFound("persistentvolumeclaim", name))}
		}
	}
	wanted := distinct(appendVolumes(nil, in.Cluster, in.Pod))
	if len(wanted) == 0 {
		return framework.Filtering{}
	}
	f := &filter{counter: counter{cluster: in.Cluster, attachments: attachmentsOf(in.Cluster)}}
	for len(wanted) > 0 {
		d := driver{name: wanted[0].driver, defaultLimit: unlimited}
		if limit, ok := p.defaults[d.name]; ok {
			d.defaultLimit = int(limit)
		}
		count := sort.Search(len(wanted), func(i int) bool { return wanted[i].driver > d.name })
		f.addRequest(d, wanted[:count])
		wanted = wanted[count:]
	}
	return framework.Filtering{Filter: f}
}
