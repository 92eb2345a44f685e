package custom

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// adapter presents a custom plugin to the core. It is not a Waker, so any change wakes the pods that it rejected.
type adapter struct {
	definition *plugin.Definition
	filter     plugin.Filter
	score      plugin.Score
}

// New builds the core's instance of a plugin.
func New(d *plugin.Definition, settings framework.Settings) (framework.Plugin, error) {
	instance, err := instantiate(d, settings.Args)
	if err != nil {
		return nil, err
	}
	r := &adapter{definition: d}
	r.filter, _ = instance.(plugin.Filter)
	r.score, _ = instance.(plugin.Score)
	return r, nil
}

func (*adapter) Scope() framework.Scope { return framework.Everything }

func (r *adapter) podOf(in framework.Input) pod {
	return pod{view: &view{cluster: in.Cluster, annotations: r.definition.Annotations}, pod: in.Pod}
}

func (r *adapter) PreFilter(in framework.Input) framework.Filtering {
	return framework.Filtering{Filter: &filter{adapter: r, pod: r.podOf(in)}}
}

// filter turns the plugin's reasons into codes by numbering them from 1, in the order in which they appear.
type filter struct {
	adapter  *adapter
	pod      pod
	reasons  []string
	failures map[string]error // by node
}

func (f *filter) Check(n *cluster.Node) framework.Code {
	rejection, err := f.call(n)
	if err != nil {
		if f.failures == nil {
			f.failures = map[string]error{}
		}
		f.failures[n.Name] = err
		return framework.Abort
	}
	if rejection == nil {
		return framework.Pass
	}
	reason := cmp.Or(sanitize(rejection.Reason), "node(s) didn't satisfy plugin(s) ["+f.adapter.definition.Name+"]")
	i := slices.Index(f.reasons, reason)
	if i < 0 {
		i = len(f.reasons)
		f.reasons = append(f.reasons, reason)
	}
	if rejection.Unresolvable {
		return -framework.Code(i + 1)
	}
	return framework.Code(i + 1)
}

func (f *filter) call(n *cluster.Node) (_ *plugin.Rejection, err error) {
	defer recoverAsError(&err)
	v := f.pod.view
	v.current = n
	return f.adapter.filter.Filter(v, f.pod, node{view: v, node: n})
}

func (f *filter) Reasons(code framework.Code) []string {
	return []string{f.reasons[max(code, -code)-1]}
}

func (f *filter) Explain(n *cluster.Node, code framework.Code) framework.Detail {
	if code == framework.Abort {
		return framework.Detail{Text: sanitize(f.failures[n.Name].Error())}
	}
	return framework.Detail{Text: f.Reasons(code)[0], Fix: "satisfy the plugin " + f.adapter.definition.Name, Effort: 2}
}
