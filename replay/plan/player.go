package plan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// player takes steps on its own copy of the cluster, and lists them. A search does so in trials, and a proof for good.
type player struct {
	*simulate.Model
	ctx     context.Context
	cluster *Cluster
	state   *projector.State

	nodesAtStart int
	applied      *simulate.Applied // the manifests, if any

	steps    []Step
	blockers []Blocker
	fates    map[string]Fate
	// pendingAtStart are the pods that had no node in the source. wanted are the pods to report on, besides those that move.
	pendingAtStart, wanted []eventlog.Ref
	// mayDelete says that a pod with no controller is evicted only with leave to do so.
	mayDelete bool

	// A replacement's name differs between a trial and the proof, so steps name a pod by its origin: the first of its line.
	origins map[types.UID]eventlog.Key
	latest  map[eventlog.Key]eventlog.Ref // by origin; not kept in trials
	// These count the model's removals: those before the first step, and those that origins knows of.
	start, followed int
}

// playOn lets a copy of the cluster come to rest.
func (c *Cluster) playOn(ctx context.Context, scratch *simulate.Scratch) *player {
	scratch.Resume(new(c.epoch))
	p := &player{
		Model:   simulate.NewModel(scratch),
		ctx:     ctx,
		cluster: c,
		state:   scratch.Core().State(),
		fates:   map[string]Fate{},
		origins: map[types.UID]eventlog.Key{},
		latest:  map[eventlog.Key]eventlog.Ref{},
	}
	p.nodesAtStart = p.state.Len(eventlog.KindNode)
	p.ReplaceVictims = simulate.ReplaceAll
	for _, open := range p.state.OpenDecisions() {
		p.Complete(open)
	}
	p.endDeletions()
	for _, pod := range p.state.PodsWhere((*projector.Pod).Pending) {
		p.pendingAtStart = append(p.pendingAtStart, pod.Ref)
	}
	p.Rest(ctx)
	p.start = len(p.Removals())
	p.followed = p.start
	p.PodsOn("") // This builds the model's index, which every question needs.
	return p
}

// endDeletions does what the kubelets are about to.
func (p *player) endDeletions() {
	for _, pod := range p.state.PodsWhere((*projector.Pod).Terminating) {
		node := p.state.Node(pod.Node())
		if !pod.Finished() && (node == nil || census.Unusable(node) != census.NotReady) {
			p.Collect(pod)
		}
	}
}

// stopped reports whether a search should end. It also notices a cancellation, which the model does only when it schedules.
func (p *player) stopped() bool {
	p.Fail(p.ctx.Err())
	return p.Err() != nil || p.cluster.timedOut()
}

// movable returns the pods that a drain of a node must evict.
func (p *player) movable(node string) []*projector.Pod {
	return slices.DeleteFunc(p.PodsOn(node), func(pod *projector.Pod) bool { return p.WorkloadOf(pod.Value).TiedToNode() })
}

// mark is how far a player had come when a trial began.
type mark struct {
	steps, removals int
	applied         *simulate.Applied
}

func (p *player) begin() mark {
	p.follow()
	p.BeginTrial()
	began := mark{steps: len(p.steps), removals: len(p.Removals()), applied: p.applied}
	if p.applied != nil {
		p.applied = p.applied.Fork()
	}
	return began
}

func (p *player) rollback(began mark) {
	p.Rollback()
	p.steps = p.steps[:began.steps]
	p.applied = began.applied
	p.followed = min(p.followed, began.removals)
}

// follow takes in the model's new removals.
func (p *player) follow() {
	removals := p.Removals()[p.followed:]
	p.followed += len(removals)
	for _, removal := range removals {
		if removal.Lost != "" {
			continue
		}
		origin := p.knownOrigin(removal.Pod)
		p.origins[removal.Replacement.UID] = origin
		if !p.Core().InTrial() {
			p.latest[origin] = removal.Replacement
		}
	}
}

func (p *player) knownOrigin(pod eventlog.Ref) eventlog.Key {
	if origin, replaced := p.origins[pod.UID]; replaced {
		return origin
	}
	return pod.Key
}

func (p *player) origin(pod eventlog.Ref) eventlog.Key {
	p.follow()
	return p.knownOrigin(pod)
}

// descendant returns the pod that now stands for an origin, or nil.
func (p *player) descendant(origin eventlog.Key) *projector.Pod {
	p.follow()
	if ref, replaced := p.latest[origin]; replaced {
		return p.state.PodOf(ref)
	}
	return p.state.Pod(origin)
}

// take takes a step, which may come from another player. A refused eviction is noted as a blocker.
func (p *player) take(step Step) {
	switch step.Action {
	case ActionEvict:
		pod := p.descendant(step.origin)
		// A pod that had a node in the trial may be pending here, where the real queue has it back off.
		if pod != nil && (step.Node == "" || !pod.Pending()) {
			p.block(p.evict(pod))
		}
		return
	case ActionAdd:
		p.addNode(step.shape, step.Node)
	case ActionScale, ActionApply:
		for _, pod := range step.deleted {
			p.Remove(pod)
		}
		for _, pod := range step.created {
			p.Put(pod)
		}
		step.Replicas = new(len(p.PodsOf(step.Workload)))
	case ActionCordon:
		p.Cordon(step.Node)
	case ActionUncordon:
		p.Uncordon(step.Node)
	case ActionDelete:
		p.DeleteNode(step.Node)
	case ActionWait:
		p.Now = p.Now.Add(p.Core().Config().MaxBackoff) // Nodes take longer to start than any pod backs off.
		p.rest()
	case ActionLose: // The caller loses many nodes at a time.
	}
	p.steps = append(p.steps, step)
}

func (p *player) takeOn(action Action, nodes ...string) {
	for _, node := range nodes {
		p.take(Step{Action: action, Node: node})
	}
}

// rest also plays the rollouts of the manifests that were applied.
func (p *player) rest() {
	if p.applied != nil {
		p.applied.Rest(p.ctx)
	} else {
		p.Rest(p.ctx)
	}
}

func (p *player) wait() { p.take(Step{Action: ActionWait}) }

// evict sends one eviction and lets the cluster come to rest. It returns the refusal, if there is one.
func (p *player) evict(pod *projector.Pod) *Blocker {
	origin := p.origin(pod.Ref)
	step := Step{Action: ActionEvict, Node: pod.Node(), Pod: origin.String(), Workload: p.WorkloadOf(pod.Value), origin: origin, evicted: pod.Ref}
	if pod.Pending() {
		p.EvictPending(pod)
		p.steps = append(p.steps, step)
		return nil
	}
	refusal := p.Evict(p.ctx, pod.Ref)
	if refusal != nil {
		return p.blockerOf(pod, refusal)
	}
	p.steps = append(p.steps, step)
	return nil
}

func (p *player) blockerOf(pod *projector.Pod, b *simulate.Blocker) *Blocker {
	if b == nil {
		return nil
	}
	return &Blocker{Node: pod.Node(), Pod: p.origin(pod.Ref).String(), Cause: b.Cause, Budgets: b.Budgets, Message: b.Message}
}

func (p *player) block(b *Blocker) {
	if b != nil {
		p.blockers = append(p.blockers, *b)
	}
}

// unplaced returns those of the removals, from the given one on, whose pod was not replaced or has a pending replacement.
func (p *player) unplaced(first int) (removals []simulate.Removal) {
	for _, removal := range p.Removals()[first:] {
		replacement := p.state.PodOf(removal.Replacement)
		isLost := removal.Lost != "" && !p.isDeletedKnowingly(&removal)
		if isLost || replacement != nil && replacement.Pending() {
			removals = append(removals, removal)
		}
	}
	return removals
}

func (p *player) isDeletedKnowingly(removal *simulate.Removal) bool {
	return p.mayDelete && removal.Workload.Kind == "Pod" && removal.Cause == simulate.CauseEvicted
}
