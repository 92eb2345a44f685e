package main

import (
	"strconv"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// wattsKey is an annotation. On a node it says how much power the node can supply, and on a pod how much the pod draws.
const wattsKey = "example.com/watts"

// powerBudget keeps the pods of a node within its supply, and prefers the node with most to spare.
type powerBudget struct {
	// SpareWatts stay unused on every node.
	SpareWatts int64 `json:"spareWatts"`
}

func newPowerBudget(args powerBudget) (*powerBudget, error) {
	if args.SpareWatts < 0 {
		return nil, errors.Newf("spareWatts is %d, and cannot be negative", args.SpareWatts)
	}
	return &args, nil
}

func (p *powerBudget) Filter(_ plugin.View, pod plugin.Pod, node plugin.Node) (*plugin.Rejection, error) {
	draw, err := watts(pod)
	if err != nil || draw == 0 {
		return nil, err
	}
	// A mistyped annotation on a node rules out only that node. Returning an error would stop the pod everywhere.
	supply, err := watts(node)
	switch {
	case err != nil || supply-p.SpareWatts < draw:
		return &plugin.Rejection{Reason: "node(s) had too small a power supply", Unresolvable: true}, nil //nolint:nilerr // see above
	case p.left(node) < draw:
		return &plugin.Rejection{Reason: "node(s) had too little power left"}, nil
	}
	return nil, nil
}

func (p *powerBudget) Score(_ plugin.View, _ plugin.Pod, node plugin.Node) (int64, error) {
	return max(p.left(node), 0), nil
}

func (*powerBudget) Normalize(_ plugin.View, _ plugin.Pod, scores []plugin.NodeScore) error {
	most := int64(1)
	for _, s := range scores {
		most = max(most, s.Score)
	}
	for i := range scores {
		scores[i].Score = scores[i].Score * plugin.MaxScore / most
	}
	return nil
}

func (p *powerBudget) left(node plugin.Node) int64 {
	left, _ := watts(node)
	for pod := range node.Pods() {
		draw, _ := watts(pod)
		left -= draw
	}
	return left - p.SpareWatts
}

// watts reads the annotation. A missing one counts as zero, and a mistyped one gives zero and an error.
func watts(object plugin.Metadata) (int64, error) {
	text, ok := object.Annotation(wattsKey)
	if !ok {
		return 0, nil
	}
	value, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, errors.Newf("the annotation %s is %q, and not a number of watts", wattsKey, text)
	}
	return int64(value), nil
}
