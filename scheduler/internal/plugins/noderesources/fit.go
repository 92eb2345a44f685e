package noderesources

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// FitName is the plugin's name in a configuration.
const FitName = "NodeResourcesFit"

// A code has the lowest bit for the number of pods, and one for each request. It is negative if one exceeds the whole node.
const tooManyPods framework.Code = 1

// MaxRequests is the number of resources that a code has bits for.
const MaxRequests = 61

type fit struct {
	args *configv1.NodeResourcesFitArgs
}

// NewFit returns the NodeResourcesFit plugin.
func NewFit(settings framework.Settings) (framework.Plugin, error) {
	return fit{&settings.Args.Fit}, nil
}

func (fit) Scope() framework.Scope { return framework.NodePods }

func (p fit) PreFilter(in framework.Input) framework.Filtering {
	request := slices.DeleteFunc(slices.Clone(in.Pod.Shape.Usage.Request), p.ignores)
	if len(request) > MaxRequests {
		return framework.Filtering{Err: errors.Newf("the pod requests %d kinds of resource, and at most %d are supported", len(request), MaxRequests)}
	}
	var key []byte
	for _, a := range request {
		key = appendAmount(key, a)
	}
	return framework.Filtering{Filter: &filter{request}, Key: string(key)}
}

func (p fit) ignores(a cluster.Amount) bool {
	group, _, _ := strings.Cut(string(a.Name), "/")
	return (slices.Contains(p.args.IgnoredResources, string(a.Name)) || slices.Contains(p.args.IgnoredResourceGroups, group)) &&
		cluster.IsExtended(a.Name)
}

func appendAmount(key []byte, a cluster.Amount) []byte {
	key = append(append(key, a.Name...), '=')
	return append(strconv.AppendInt(key, a.Value, 10), ' ')
}

type filter struct{ request cluster.Request }

func (f *filter) Check(node *cluster.Node) (code framework.Code) {
	if node.PodRoom() < 1 {
		code = tooManyPods
	}
	hopeless := false
	for i := range f.request {
		a := &f.request[i]
		if size, used := node.Amounts(a.Name); !fits(a.Value, size, used) {
			code, hopeless = code|2<<i, hopeless || a.Value > size
		}
	}
	if hopeless {
		return -code
	}
	return code
}

func fits(wanted, size, used int64) bool { return wanted <= size-used }

func (f *filter) Sift(nodes cluster.Set) []int32 {
	slots := nodes.Slots
	for _, a := range f.request {
		if len(slots) == 0 {
			break
		}
		slots = withRoom(slots, nodes.Resource(a.Name), a.Value)
	}
	podRoom := nodes.PodRoom()
	return cluster.Keep(slots, func(slot int32) bool { return podRoom[slot] >= 1 })
}

func withRoom(slots []int32, ledger *cluster.ResourceArrays, wanted int64) []int32 {
	sizes, used := ledger.Allocatable, ledger.Requested[:len(ledger.Allocatable)]
	return cluster.Keep(slots, func(slot int32) bool { return fits(wanted, sizes[slot], used[slot]) })
}

func (f *filter) FewestVictims(node *cluster.Node, among []*cluster.Pod) (fewest int) {
	for i := range f.request {
		a := &f.request[i]
		size, used := node.Amounts(a.Name)
		if fits(a.Value, size, used) {
			continue
		}
		var largest int64
		for _, pod := range among {
			largest = max(largest, pod.Usage.Get(a.Name))
		}
		for fewest < len(among) && !fits(a.Value, size, used-int64(fewest)*largest) {
			fewest++
		}
	}
	return fewest
}

// decode returns whether the node has too many pods, and the requests that do not fit.
func (f *filter) decode(code framework.Code) (crowded bool, short []cluster.Amount) {
	code = max(code, -code)
	for i, a := range f.request {
		if code&(2<<i) != 0 {
			short = append(short, a)
		}
	}
	return code&tooManyPods != 0, short
}

func (f *filter) Reasons(code framework.Code) (reasons []string) {
	crowded, short := f.decode(code)
	if crowded {
		reasons = append(reasons, "Too many pods")
	}
	for _, a := range short {
		reasons = append(reasons, "Insufficient "+string(a.Name))
	}
	return reasons
}

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	var texts, fixes, lacks []string
	var effort float64
	crowded, short := f.decode(code)
	if crowded {
		excess := len(node.Pods) - node.MaxPods + 1
		texts = append(texts, fmt.Sprintf("pods: %d of %d", len(node.Pods), node.MaxPods))
		lacks = append(lacks, "a pod slot")
		fixes, effort = append(fixes, fmt.Sprintf("remove %d pod(s)", excess)), float64(excess)/2
	}
	for _, a := range short {
		size := node.Allocatable.Get(a.Name)
		free := size - node.Requested.Get(a.Name)
		text := fmt.Sprintf("%s: wants %s, %s of %s free", a.Name, a.Format(a.Value), a.Format(max(free, 0)), a.Format(size))
		texts, lacks = append(texts, text+unbound(node, a)), append(lacks, fmt.Sprintf("%s %s", a.Format(a.Value-free), a.Name))
		effort += float64(a.Value-free) / float64(a.Value)
		if a.Value > size {
			fixes, effort = append(fixes, fmt.Sprintf("give the node %s more %s", a.Format(a.Value-free), a.Name)), effort+1
		} else {
			fixes = append(fixes, fmt.Sprintf("free %s %s", a.Format(a.Value-free), a.Name))
		}
	}
	return framework.Detail{Text: strings.Join(texts, "; "), Fix: strings.Join(fixes, " and "), Lacks: strings.Join(lacks, " and "), Effort: effort}
}

// unbound names the room that no pod bound to the node accounts for.
func unbound(node *cluster.Node, a cluster.Amount) string {
	const shown = 3
	var parts []string
	for _, pod := range node.Pods {
		switch used := pod.Usage.Get(a.Name); {
		case used == 0:
		case pod.Reserved != 0:
			parts = append(parts, fmt.Sprintf("%s reserved for %s by decision %d", a.Format(used), pod.Key, pod.Reserved))
		case pod.Node == nil:
			parts = append(parts, fmt.Sprintf("%s kept for the nominated %s", a.Format(used), pod.Key))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	if len(parts) > shown {
		parts = append(parts[:shown:shown], fmt.Sprintf("and %d more", len(parts)-shown))
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
