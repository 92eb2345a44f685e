package noderesources

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// FitName is the plugin's name in a configuration.
const FitName = "NodeResourcesFit"

// A code's lowest bit says that the node has too many pods, and bit i+1 that request i does not fit.
// The code is negative if a request exceeds the whole node, since evicting pods would not help then.
const tooManyPods framework.Code = 1

// MaxRequests is the number of resources that a code has bits for.
const MaxRequests = 61

type fit struct {
	args         *configv1.NodeResourcesFitArgs
	leavesServed bool // DynamicResources sees to the resources that a DeviceClass serves
}

// NewFit returns the NodeResourcesFit plugin.
func NewFit(settings framework.Settings) (framework.Plugin, error) {
	return fit{args: &settings.Args.Fit, leavesServed: settings.Behaviours.DRAExtendedResource}, nil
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
	plain := framework.Filtering{Filter: &filter{request: request, explainsResizes: in.Cluster.Behaviours.ExplainsResizes}, Key: string(key)}
	if p.leavesServed {
		return withServed(in.Cluster, request, plain)
	}
	return plain
}

func (p fit) ignores(a cluster.Amount) bool {
	group, _, _ := strings.Cut(string(a.Name), "/")
	listed := slices.Contains(p.args.IgnoredResources, string(a.Name)) || slices.Contains(p.args.IgnoredResourceGroups, group)
	return listed && config.IsExtendedResource(a.Name)
}

func appendAmount(key []byte, a cluster.Amount) []byte {
	key = append(append(key, a.Name...), '=')
	return append(strconv.AppendInt(key, a.Value, 10), ' ')
}

type filter struct {
	request         cluster.Request
	explainsResizes bool
}

func (f *filter) Check(node *cluster.Node) (code framework.Code) {
	if node.PodRoom() < 1 {
		code = tooManyPods
	}
	unresolvable := false
	for i := range f.request {
		a := &f.request[i]
		if size, used := node.Amounts(a.Name); !fits(a.Value, size, used) {
			code |= 2 << i
			unresolvable = unresolvable || a.Value > size
		}
	}
	if unresolvable {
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

// withRoom cuts both arrays to one length, which lets the compiler drop a bounds check.
func withRoom(slots []int32, resource *cluster.ResourceArrays, wanted int64) []int32 {
	sizes, used := resource.Allocatable, resource.Requested[:len(resource.Allocatable)]
	return cluster.Keep(slots, func(slot int32) bool { return fits(wanted, sizes[slot], used[slot]) })
}

func (f *filter) Passing(band *cluster.Band) framework.Passing {
	passing := passingWith(band.PodRoom, 1)
	for i := range f.request {
		a := &f.request[i]
		passing = min(passing, passingWith(band.Free(a.Name), a.Value))
	}
	return passing
}

func passingWith(free cluster.Range, wanted int64) framework.Passing {
	switch {
	case wanted > free.Max:
		return framework.NoNode
	case wanted > free.Min:
		return framework.SomeNodes
	default:
		return framework.AllNodes
	}
}

// Copies implements framework.CountingFilter.
func (f *filter) Copies(node *cluster.Node) int {
	copies := node.PodRoom()
	for _, a := range f.request {
		size, used := node.Amounts(a.Name)
		if !fits(a.Value, size, used) {
			return 0
		}
		copies = min(copies, (size-used)/max(a.Value, 1))
	}
	return int(max(copies, 0))
}

// FewestVictims supposes that each victim frees as much as the largest of them, so the true number is never lower.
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
func (f *filter) decode(code framework.Code) (full bool, short []cluster.Amount) {
	code = max(code, -code)
	for i, a := range f.request {
		if code&(2<<i) != 0 {
			short = append(short, a)
		}
	}
	return code&tooManyPods != 0, short
}

func (f *filter) Reasons(code framework.Code) (reasons []string) {
	full, short := f.decode(code)
	if full {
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
	cause := framework.Cause{Missing: map[corev1.ResourceName]int64{}}
	full, short := f.decode(code)
	if full {
		excess := len(node.Pods) - node.MaxPods + 1
		texts = append(texts, fmt.Sprintf("pods: %d of %d", len(node.Pods), node.MaxPods))
		lacks = append(lacks, "a pod slot")
		fixes = append(fixes, fmt.Sprintf("remove %d pod(s)", excess))
		effort = float64(excess) / 2
		cause.Missing[corev1.ResourcePods] = int64(excess)
	}
	for _, a := range short {
		size, used := node.Amounts(a.Name)
		free := size - used
		cause.Missing[a.Name] = a.Value - free
		missing := a.Format(a.Value - free)
		text := fmt.Sprintf("%s: wants %s, %s of %s free", a.Name, a.Format(a.Value), a.Format(max(free, 0)), a.Format(size))
		texts = append(texts, text+f.describeReserved(node, a))
		lacks = append(lacks, fmt.Sprintf("%s %s", missing, a.Name))
		effort += float64(a.Value-free) / float64(a.Value)
		if a.Value > size {
			fixes = append(fixes, fmt.Sprintf("give the node %s more %s", missing, a.Name))
			effort++
		} else {
			fixes = append(fixes, fmt.Sprintf("free %s %s", missing, a.Name))
		}
	}
	return framework.Detail{Text: strings.Join(texts, "; "), Fix: strings.Join(fixes, " and "), Lacks: strings.Join(lacks, " and "), Effort: effort, Cause: cause}
}

// describeReserved names the room that is kept for pods that are not bound yet or have yet to shrink, which kubectl does not show as used.
func (f *filter) describeReserved(node *cluster.Node, a cluster.Amount) string {
	const shown = 3
	var parts []string
	for _, pod := range node.Pods {
		switch used := pod.Usage.Get(a.Name); {
		case used == 0:
		case pod.Reserved != 0 && pod.Group != nil: // its decision may be one of a search, whose number is in no log
			parts = append(parts, fmt.Sprintf("%s for %s of the gang %s", a.Format(used), pod.Name, pod.Group.Key.Key))
		case pod.Reserved != 0:
			parts = append(parts, fmt.Sprintf("%s reserved for %s by decision %d", a.Format(used), pod.Key, pod.Reserved))
		case pod.Held && pod.Group != nil:
			parts = append(parts, fmt.Sprintf("%s held for the gang %s", a.Format(used), pod.Group.Key.Key))
		case pod.Node == nil:
			parts = append(parts, fmt.Sprintf("%s kept for the nominated %s", a.Format(used), pod.Key))
		case f.explainsResizes && used > pod.Shape.Usage.Get(a.Name):
			parts = append(parts, fmt.Sprintf("%s held by %s until it is resized to %s", a.Format(used), pod.Key, a.Format(pod.Shape.Usage.Get(a.Name))))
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
