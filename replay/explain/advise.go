package explain

import (
	"context"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// Fit is where a pod that was tried just now would go, or what would place it. Its own fields are as in a Story.
type Fit struct {
	Answer []string `json:"answer"`
	WhyNot string   `json:"whyNot,omitempty"`
	*simulate.Fit
	Advice     []advice.Advice `json:"advice,omitempty"`
	NodeAdvice []advice.Advice `json:"nodeAdvice,omitempty"`
}

// NewFit tries the objects on a scratch. It words the one placement that the result shows, with the advice that a story would have.
// node may name a node to ask about as well.
func NewFit(ctx context.Context, scratch *simulate.Scratch, objects []eventlog.Object, node string) (*Fit, error) {
	fit := &Fit{Answer: []string{}}
	var err error
	fit.Fit, err = scratch.Fit(ctx, objects, func(p *simulate.Placement) error { return fit.word(ctx, scratch, p, node) })
	return fit, err
}

func (fit *Fit) word(ctx context.Context, scratch *simulate.Scratch, p *simulate.Placement, node string) (err error) {
	a := attemptOf(p)
	fit.Answer = a.outlook("It would")
	if p.Node != "" {
		return nil // the scratch has bound the pod, so nothing more can be tried for it
	}
	namespace, name, _ := strings.Cut(p.Pod, "/")
	pod := eventlog.Key{Namespace: namespace, Name: name}
	if p.NominatedNode == "" && len(p.Nodes) > 0 && (p.Group == nil || p.Group.Action != eventlog.GroupPreempt) {
		fit.Advice, err = advice.For(ctx, scratch, pod, "")
		if err != nil {
			return err
		}
		fit.Answer = append(fit.Answer, adviceSentences(fit.Advice, scratch)...)
	}
	if asked := a.node(node); asked != nil && !asked.Feasible {
		fit.NodeAdvice, err = advice.For(ctx, scratch, pod, node)
		fit.WhyNot = strings.Join(append([]string{a.rejected(asked)}, texts(fit.NodeAdvice)...), " ")
	}
	return err
}

func texts(list []advice.Advice) []string {
	return lists.Map(list, func(a advice.Advice) string { return a.Text })
}

func adviceSentences(list []advice.Advice, scratch *simulate.Scratch) []string {
	sentences := texts(list)
	switch incomplete := len(scratch.Caveats()) > 0; {
	case incomplete && len(list) > 0:
		return append(sentences, "The extenders were not asked about that.")
	case !incomplete && len(list) == 0:
		return []string{"None of the changes that Berth can try would place it."}
	}
	return sentences
}

// advise adds what would place the pod, if the story rests on an attempt in which it fitted nowhere.
// Like a recomputation, advice that fails costs only itself.
func (c *podCase) advise(ctx context.Context, s *Story) {
	a := s.Evidence
	if a == nil || len(a.Nodes) == 0 || a.decision.Action != eventlog.ActionReject || a.decision.Node != "" {
		return
	}
	if a.Group != nil && a.Group.Action == eventlog.GroupPreempt {
		return
	}
	if a.decision.Pod.Key != c.Key || !c.pinned && c.node() != "" {
		return
	}
	list, err := c.adviceFor(ctx, a, "")
	if err != nil {
		return
	}
	s.Advice = list
	if a != c.today && len(list) > 0 {
		s.Answer = append(s.Answer, "The following was tried on the cluster as it was then.")
	}
	s.Answer = append(s.Answer, adviceSentences(list, a.scratch)...)
}

// adviceFor tries changes on the state on which an attempt was made.
func (c *podCase) adviceFor(ctx context.Context, a *Attempt, node string) ([]advice.Advice, error) {
	if a.scratch == nil { // the state of a recorded attempt has been folded on since
		seq := a.Sequence
		if a.run != nil {
			seq = a.run.Seq
		}
		state, err := store.StateAt(ctx, c.log, seq-1)
		if err != nil {
			return nil, err
		}
		a.scratch, err = simulate.NewScratch(state, c.options)
		if err != nil {
			return nil, err
		}
	}
	return advice.For(ctx, a.scratch, a.decision.Pod.Key, node)
}
