package custom

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// rule is a plugin's instance in the core. It is no Waker, so the core takes any change to be one that may help.
type rule struct {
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
	r := &rule{definition: d}
	r.filter, _ = instance.(plugin.Filter)
	r.score, _ = instance.(plugin.Score)
	return r, nil
}

func (*rule) Scope() framework.Scope { return framework.Everything }

func (r *rule) subject(in framework.Input) pod {
	return pod{&view{cluster: in.Cluster, annotations: r.definition.Annotations}, in.Pod}
}

func (r *rule) PreFilter(in framework.Input) framework.Filtering {
	return framework.Filtering{Filter: &filter{rule: r, pod: r.subject(in)}}
}

// filter numbers the distinct reasons, from 1, to make codes of them.
type filter struct {
	rule     *rule
	pod      pod
	reasons  []string
	failures map[string]error // by node
}

func (f *filter) Check(n *cluster.Node) framework.Code {
	rejection, err := f.ask(n)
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
	reason := cmp.Or(bounded(rejection.Reason), "node(s) didn't satisfy plugin(s) ["+f.rule.definition.Name+"]")
	i := slices.Index(f.reasons, reason)
	if i < 0 {
		i, f.reasons = len(f.reasons), append(f.reasons, reason)
	}
	if rejection.Unresolvable {
		return -framework.Code(i + 1)
	}
	return framework.Code(i + 1)
}

func (f *filter) ask(n *cluster.Node) (_ *plugin.Rejection, err error) {
	defer contain(&err)
	v := f.pod.view
	v.judged = n
	return f.rule.filter.Filter(v, f.pod, node{v, n})
}

func (f *filter) Reasons(code framework.Code) []string {
	return []string{f.reasons[max(code, -code)-1]}
}

func (f *filter) Explain(n *cluster.Node, code framework.Code) framework.Detail {
	if code == framework.Abort {
		return framework.Detail{Text: bounded(f.failures[n.Name].Error())}
	}
	return framework.Detail{Text: f.Reasons(code)[0], Fix: "satisfy the plugin " + f.rule.definition.Name, Effort: 2}
}
