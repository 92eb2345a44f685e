package whatif

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// nodeChoice is the nodes that the values of one flag stand for. It learns them as the log is read, since a node may join late.
type nodeChoice struct {
	targets []*nodeTarget
	byName  map[string]*nodeTarget
}

// nodeTarget is one name or one selector.
type nodeTarget struct {
	text     string
	selector labels.Selector // nil for a name
	found    sets.Set[string]
}

// parseNodeChoice takes label selectors, and lists of names with commas between them. A name may be written Node/NAME.
func parseNodeChoice(values []string) (*nodeChoice, error) {
	choice := &nodeChoice{byName: map[string]*nodeTarget{}}
	for _, value := range values {
		names, areNames := nodeNames(value)
		if !areNames {
			selector, err := labels.Parse(value)
			if err != nil {
				return nil, errors.Wrapf(err, "%q is neither a node's name nor a label selector", value)
			}
			choice.targets = append(choice.targets, &nodeTarget{text: value, selector: selector, found: sets.New[string]()})
		}
		for _, name := range names {
			if choice.byName[name] == nil {
				choice.byName[name] = &nodeTarget{text: name, found: sets.New[string]()}
				choice.targets = append(choice.targets, choice.byName[name])
			}
		}
	}
	return choice, nil
}

func nodeNames(value string) (names []string, ok bool) {
	for name := range strings.SplitSeq(value, ",") {
		prefix, rest, hasPrefix := strings.Cut(name, "/")
		if kind, _ := eventlog.ParseKind(prefix); hasPrefix && kind == eventlog.KindNode {
			name = rest
		}
		if strings.ContainsAny(name, "=!(/") {
			return nil, false
		}
		names = append(names, strings.TrimSpace(name))
	}
	return names, true
}

func (c *nodeChoice) see(node *projector.Object) {
	named := c.byName[node.Name]
	if named != nil {
		named.found.Insert(node.Name)
	}
	if len(c.byName) == len(c.targets) {
		return
	}
	for _, target := range c.targets {
		if target.selector != nil && target.selector.Matches(labels.Set(node.Value().GetLabels())) {
			target.found.Insert(node.Name)
		}
	}
}

// names returns the nodes in the order of the values. It is an error if a value stands for none.
func (c *nodeChoice) names() ([]string, error) {
	var names []string
	seen := sets.New[string]()
	for _, target := range c.targets {
		switch {
		case len(target.found) > 0:
		case target.selector == nil:
			return nil, errors.WithHint(errors.Newf("there is no node %q", target.text), "'berth state nodes' lists them")
		default:
			return nil, errors.WithHint(errors.Newf("no node matches the selector %q", target.text), "'berth state nodes' lists them")
		}
		names = append(names, slices.DeleteFunc(sets.List(target.found), seen.Has)...)
		seen.Insert(target.found.UnsortedList()...)
	}
	return names, nil
}

// nodeChoices are those of Options.
type nodeChoices struct{ lose, drain, without *nodeChoice }

// changedNodes are the names that nodeChoices came to.
type changedNodes struct{ lose, drain, without []string }

func parseNodeChoices(options *Options) (nodeChoices, error) {
	lose, loseErr := parseNodeChoice(options.Lose)
	drain, drainErr := parseNodeChoice(options.Drain)
	without, withoutErr := parseNodeChoice(options.Without)
	return nodeChoices{lose: lose, drain: drain, without: without}, cmp.Or(loseErr, drainErr, withoutErr)
}

func (c nodeChoices) see(node *projector.Object) {
	c.lose.see(node)
	c.drain.see(node)
	c.without.see(node)
}

func (c nodeChoices) names() (changedNodes, error) {
	lose, loseErr := c.lose.names()
	drain, drainErr := c.drain.names()
	without, withoutErr := c.without.names()
	return changedNodes{lose: lose, drain: drain, without: without}, cmp.Or(loseErr, drainErr, withoutErr)
}
