// Package nodeaffinity applies a pod's node selector and node affinity, and the profile's added affinity.
package nodeaffinity

import (
	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	helper "k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "NodeAffinity"

type plugin struct {
	enforced  *helper.NodeSelector // nil if the profile adds none
	preferred []corev1.PreferredSchedulingTerm
}

// New returns the plugin.
func New(settings framework.Settings) (framework.Plugin, error) {
	p := &plugin{}
	added := settings.Args.NodeAffinity.AddedAffinity
	if added == nil {
		return p, nil
	}
	p.preferred = added.PreferredDuringSchedulingIgnoredDuringExecution
	if required := added.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		enforced, err := helper.NewNodeSelector(required)
		if err != nil {
			return nil, errors.Wrap(err, "addedAffinity")
		}
		p.enforced = enforced
	}
	return p, nil
}

func (*plugin) Scope() framework.Scope { return framework.NodeObject }
