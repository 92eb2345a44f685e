package incident

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// NodeRequest asks about one node.
type NodeRequest struct {
	Name string
	// Since, if set, is the first event to read. The story then has nothing on the events before it.
	Since uint64
	At    string    // as the flag takes it; empty for the log's end
	Now   time.Time // from which a moment such as 15m counts back
	Shell Shell
	Core  scheduler.Options
}

// NodeStory is what became of a node.
type NodeStory struct {
	Node string `json:"node"`
	// Answer is the story in a few sentences.
	Answer []string  `json:"answer"`
	State  NodeState `json:"state"`
	Place
	Taints []string           `json:"taints,omitempty"`
	Use    *scheduler.NodeUse `json:"use,omitempty"` // nil if the node is gone
	Pods   []census.Pod       `json:"pods"`          // those that count against it

	Life  []NodeEvent `json:"life"`  // what happened to the node itself, oldest first
	Moves []NodeEvent `json:"moves"` // the pods that came and left, oldest first

	TurnsAway []Refusal `json:"turnsAway"` // the largest first
	// NotTried counts the pending pods that TurnsAway leaves out because there were too many kinds of them.
	NotTried int `json:"notTried,omitempty"`

	// These are nil for a source without history.
	At       *store.Moment      `json:"at,omitempty"`
	Coverage *coverage.Coverage `json:"coverage,omitempty"`
}

// NodeEvent is one step in a node's history.
type NodeEvent struct {
	store.Moment
	What     string    `json:"what"` // found, added, changed or deleted; for a pod, came or left
	Pod      string    `json:"pod,omitempty"`
	UID      types.UID `json:"uid,omitempty"` // of the pod
	Text     string    `json:"text"`
	Author   string    `json:"author,omitempty"` // of a change to the node, where the record proves one
	Eviction *Eviction `json:"eviction,omitempty"`
}

// NodeName returns the name in a target such as node/n1, nodes/n1 or no/n1.
func NodeName(target string) (name string, ok bool) {
	word, name, _ := strings.Cut(target, "/")
	kind, _ := eventlog.ParseKind(word)
	return name, kind == eventlog.KindNode && name != "" && !strings.Contains(name, "/")
}

// ExplainNode tells a node's story from the whole log up to a moment. The error for an unknown node is an explain.ErrNotFound.
func ExplainNode(ctx context.Context, src *source.Source, request NodeRequest) (*NodeStory, error) {
	at, err := src.At(ctx, request.At, request.Now)
	if err != nil {
		return nil, err
	}
	first, last, err := src.Between(ctx, "", strconv.FormatUint(at.Seq, 10), request.Now)
	if err != nil {
		return nil, err
	}
	covered, err := coverage.OfStretch(ctx, src, first, last, "", request.At, request.Now)
	if err != nil {
		return nil, err
	}
	history := &nodeHistory{name: request.Name, partial: request.Since > first}
	state, err := walk(ctx, src.Log, max(first, request.Since), last, history)
	if err != nil {
		return nil, err
	}
	history.finish(state)
	t := &nodeTeller{NodeRequest: request, history: history, state: state}
	t.story = NodeStory{Life: history.life, Moves: history.moves, At: &at, Coverage: covered}
	// The recorded facts are worth having even if this program cannot build the log's scheduler.
	t.scratch, t.trouble = simulate.NewScratch(state, request.Core)
	t.explainer = explain.New(src.Log, request.Core)
	return t.tell(ctx)
}

// DescribeNode is ExplainNode for a cluster of which only the present is known.
func DescribeNode(ctx context.Context, scratch *simulate.Scratch, request NodeRequest) (*NodeStory, error) {
	state := scratch.Core().State()
	t := &nodeTeller{NodeRequest: request, history: &nodeHistory{last: state.Node(request.Name)}, state: state, scratch: scratch}
	t.story = NodeStory{Life: []NodeEvent{}, Moves: []NodeEvent{}}
	return t.tell(ctx)
}

func (t *nodeTeller) tell(ctx context.Context) (*NodeStory, error) {
	if t.history.last == nil {
		return nil, t.unknownNode()
	}
	node := t.state.Node(t.Name)
	story := &t.story
	story.Node = t.Name
	story.State = stateOf(node)
	story.Place = placeOf(t.history.last)
	story.Pods = []census.Pod{}
	story.TurnsAway = []Refusal{}
	if t.scratch != nil {
		taken := census.Take(t.scratch.Core(), time.Time{}, census.Filter{Node: filter.Pattern(t.Name)})
		story.Pods = slices.DeleteFunc(taken.Pods, func(pod census.Pod) bool { return t.state.Pod(pod.Key).Finished() })
		if node != nil {
			story.Use = &taken.Nodes[0].NodeUse
			story.Taints = taken.Nodes[0].Taints
			t.findRefusals(ctx)
		}
	}
	story.Answer = t.answer(ctx, node)
	return story, errors.WithStack(ctx.Err())
}

func (t *nodeTeller) unknownNode() error {
	err := errors.Newf("there is no node %q", t.Name)
	if t.story.At != nil {
		err = errors.Newf("the log knows no node %q up to %s", t.Name, t.story.At)
	}
	var names []string
	for _, key := range t.state.Keys(eventlog.KindNode) {
		if filter.Pattern(t.Name).Matches(key.Name) || strings.Contains(key.Name, t.Name) {
			names = append(names, key.Name)
		}
	}
	if len(names) > 0 {
		err = errors.WithHint(err, "name one node, such as "+some(names))
	}
	return errors.WithHint(errors.Mark(err, explain.ErrNotFound), "'berth state nodes' lists the nodes")
}
