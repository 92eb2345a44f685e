package plan

import (
	"fmt"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/words"
)

// steer brings about a new pod on a node that wants it, such as the target. It uncordons the target, and calls create
// in a trial, which returns the pod once it has been tried. If the scheduler prefers a node that does not want the pod,
// steer cordons that and tries again. It returns the pod, or else nil and changes nothing.
func (k *packer) steer(target string, wants func(node string) bool, create func() *projector.Pod) (pod *projector.Pod) {
	failure := k.atomically(func() *Blocker {
		k.reopen(target)
		for {
			chosen := ""
			miss := k.atomically(func() *Blocker {
				pod = create()
				if pod != nil {
					chosen = pod.Node()
				}
				if chosen == "" || !wants(chosen) {
					return &Blocker{Node: target, Cause: BlockedByNoRoom}
				}
				return nil
			})
			// A cordon is of no use against a pod that tolerates it.
			if miss == nil || chosen == "" || k.state.Node(chosen).Spec.Unschedulable {
				return miss
			}
			k.cordonForAWhile(chosen)
		}
	})
	if failure != nil {
		return nil
	}
	return pod
}

// cordonForAWhile cordons a node unless it is cordoned.
func (p *player) cordonForAWhile(node string) {
	if !p.state.Node(node).Spec.Unschedulable {
		p.take(Step{Action: ActionCordon, Node: node, steers: true})
	}
}

// reopen uncordons a node if it is cordoned.
func (p *player) reopen(node string) {
	if p.state.Node(node).Spec.Unschedulable {
		p.takeOn(ActionUncordon, node)
	}
}

// steeringAssumption is for a plan that has steered.
func (p *player) steeringAssumption() string {
	cordoned, most := 0, 0
	for _, step := range p.steps {
		if step.Action == ActionCordon {
			cordoned++
		}
		if step.Action == ActionUncordon {
			cordoned--
		}
		most = max(most, cordoned)
	}
	return fmt.Sprintf("Nodes that stay are cordoned for a while, so that each pod has no better node than the one that packs best. "+
		"The plan has up to %s cordoned at once, and other new pods may find no node meanwhile. "+
		"To do without, give add --no-cordons, or remove --node-by-node.", words.Plural(most, "node"))
}

// isWorthSeeking reports whether an arrangement could gain enough to be worth the time. The gap is that to the bound.
func isWorthSeeking(gap, whole float64) bool { return gap > 0.02*whole }

// isWorthSteering reports whether an arrangement gains enough to be worth its many steps.
func isWorthSteering(gain, whole float64) bool { return gain > 0.01*whole }
