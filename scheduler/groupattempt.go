package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// GroupInput is what an attempt for a group is given besides the state. Its header records the first two fields.
type GroupInput struct {
	// Answers are to earlier questions about the members. They need not be in the log.
	Answers []projector.Answer
	// MayHold lets the group have room held for it, if it has waited long enough and is next in line.
	MayHold bool
	// AlsoReady, if set, picks members that are tried although they are gated or another scheduler's. Such a run is not for a log.
	AlsoReady func(*corev1.Pod) bool
}

// GroupRun is the decision for a group. Its Header and then its Decisions must be the next events that are applied.
type GroupRun struct {
	Header    *eventlog.GroupDecision
	Decisions []*eventlog.Decision
	// Quotation is the error text of a library or a custom plugin in the messages, if any.
	Quotation Quotation
}

// groupAttempt is one try at placing a group. It ends with a run, with a question, or with neither if there is nothing to decide.
type groupAttempt struct {
	*group
	core    *Core
	cluster *cluster.Cluster
	input   GroupInput

	// These are set by setUp, once the group has passed its checks.
	members       []*member // the ready ones, largest first
	shapes        []*memberShape
	domains       []*domain
	deviceAnswers []*eventlog.Answer
	nodeCopy      cluster.NodeCopy
	uses          [][]cluster.DomainUse // by scored resource and domain; nil until a domain is scored

	// These belong to groupplace.go.
	placements []placement // made in the open trials
	marks      []int       // for each open trial, how many placements came before it
	tries      int         // the attempts for members so far
	wakers     []memberWaker
	noted      map[waitKey]bool // the members whose wakers have been noted
	unknown    bool             // a member met a filter for which any change may help
	entangled  bool             // a member met a filter that is not local
	failed     bool             // a plugin gave an error

	victimsRefused bool // the extenders were asked about victims, so they are why there is no preemption

	run      *GroupRun
	question *Question
}

// DecideGroup tries a group on the state as it is, and changes nothing. It returns a run or a
// question, which is about one member. It returns neither if there is nothing to decide.
func (c *Core) DecideGroup(key eventlog.GroupKey, input GroupInput) (*GroupRun, *Question, error) {
	a, err := c.beginGroup(key, input)
	if err != nil {
		return nil, nil, err
	}
	a.decide()
	return a.run, a.question, nil
}

// InputOf returns the input of a logged GroupDecision, which must be the next event.
func (c *Core) InputOf(header *eventlog.GroupDecision) GroupInput {
	return GroupInput{Answers: c.LoggedGroupAnswers(header.Group, header.Answers), MayHold: header.MayHold}
}

// LoggedGroupAnswers returns those of the members' logged Answers that have these sequence numbers, in the order of the log.
func (c *Core) LoggedGroupAnswers(key eventlog.GroupKey, seqs []uint64) (answers []projector.Answer) {
	stored := c.state.Group(key)
	if stored == nil || len(seqs) == 0 {
		return nil
	}
	for member := range stored.Members() {
		answers = append(answers, c.LoggedAnswers(member.Key, seqs)...)
	}
	slices.SortFunc(answers, func(a, b projector.Answer) int { return cmp.Compare(a.Seq, b.Seq) })
	return answers
}

func (c *Core) beginGroup(key eventlog.GroupKey, input GroupInput) (*groupAttempt, error) {
	if !c.state.Synced() || c.state.Run() != nil {
		return nil, errors.New("no group can be tried before Synced, or in the middle of a run")
	}
	g := c.group(key)
	if g == nil {
		return nil, errors.Newf("there is no group %s", key.Key)
	}
	a := c.newGroupAttempt(g, input)
	if input.AlsoReady != nil {
		a.makeReady(slices.DeleteFunc(g.notReady(), func(pod *cluster.Pod) bool { return !input.AlsoReady(pod.Value) })...)
	}
	return a, nil
}

// makeReady has the attempt try some pending members that are not ready.
func (a *groupAttempt) makeReady(pods ...*cluster.Pod) {
	chosen := sets.New(pods...)
	a.gated = slices.DeleteFunc(a.gated, func(m gatedMember) bool { return chosen.Has(m.pod) })
	a.foreign = slices.DeleteFunc(a.foreign, chosen.Has)
	for _, pod := range pods {
		if len(a.ready) == 0 || pod.Priority > a.priority {
			a.priority = pod.Priority
		}
		a.ready = append(a.ready, pod)
	}
	slices.SortFunc(a.ready, func(x, y *cluster.Pod) int { return x.Compare(y.Key) })
}

func (c *Core) newGroupAttempt(g *group, input GroupInput) *groupAttempt {
	return &groupAttempt{group: g, core: c, cluster: c.cluster, input: input}
}

func (a *groupAttempt) name() string { return a.Key.String() }

// decide leaves the result in a.run or a.question.
func (a *groupAttempt) decide() {
	if a.admissible && a.lackedResource(a.preemptible()) == "" {
		a.conclude(eventlog.GroupAdmit, 0, "")
		return
	}
	if a.pending() == 0 {
		if a.admissible {
			a.awaitAdmission()
		}
		return
	}
	reason, message := a.refusal()
	switch {
	case reason != 0:
		a.refuse(reason, message)
	case len(a.ready) > 0:
		a.place()
	case a.Last != nil && a.Last.Reason != 0:
		// The group has come by its minimum without a run, and must not be taken for waiting any longer.
		a.conclude(eventlog.GroupBind, 0, "")
	}
}

// awaitAdmission is for a Volcano group that has no pods, and whose minResources are not free. Room can be held only
// for pods, so the group is admitted all the same when its turn for a hold comes. Otherwise small pods could starve it.
func (a *groupAttempt) awaitAdmission() {
	switch {
	case a.lackedResource(a.everyMovablePod) != "":
		a.conclude(eventlog.GroupReject, eventlog.GroupNeverFits, a.lacksResourcesMessage())
	case a.hasTurn():
		a.conclude(eventlog.GroupAdmit, 0, "")
	default:
		a.conclude(eventlog.GroupReject, eventlog.GroupNoRoom, a.lacksResourcesMessage())
	}
}

// place tries free room, then preemption, and then a hold.
func (a *groupAttempt) place() {
	a.setUp()
	asked := a.ask()
	if asked {
		return
	}
	if a.hasMinResources() {
		chosen := a.search()
		if chosen != nil {
			a.bind(chosen, chosen.placements)
			return
		}
	}
	if a.awaitsVictims() {
		a.awaitVictims()
		return
	}
	plan := a.planPreemption()
	if a.question != nil {
		return
	}
	if plan != nil {
		a.preempt(plan)
		return
	}
	a.reject()
}

// hasMinResources counts what the group may preempt as free. A Spark driver, say, fits at once, and its executors preempt later.
func (a *groupAttempt) hasMinResources() bool {
	return a.quota.least() == 0 || a.lackedResource(a.preemptible()) == ""
}

// conclude makes the run's header. The members' decisions are added after it.
func (a *groupAttempt) conclude(action eventlog.GroupAction, reason eventlog.GroupReason, message string) *eventlog.GroupDecision {
	header := &eventlog.GroupDecision{
		Group: a.Key, Action: action, Reason: reason, Message: message, Cause: eventlog.CauseArrived,
		MayHold: a.input.MayHold, Profile: a.profile.name, Priority: a.priority, Counted: a.counted(),
	}
	if a.Object != nil {
		header.UID = a.Object.UID
		header.Minimum = a.Model.Minimum
	}
	for _, answer := range a.input.Answers {
		header.Answers = append(header.Answers, answer.Seq)
	}
	a.run = &GroupRun{Header: header}
	return header
}

func (a *groupAttempt) add(decision *eventlog.Decision) {
	a.run.Decisions = append(a.run.Decisions, decision)
	a.run.Header.Count++
}

func (a *groupAttempt) bind(in *domain, placements []placement) {
	header := a.conclude(eventlog.GroupBind, 0, "")
	header.Domain = in.value
	header.Fit = len(placements)
	for _, p := range placements {
		a.add(p.decision)
	}
}

// refuse keeps the counts out of the members' message, or each member that arrives would be news to all the others.
func (a *groupAttempt) refuse(reason eventlog.GroupReason, message string) {
	header := a.conclude(eventlog.GroupReject, reason, message)
	if reason == eventlog.GroupTooFewMembers {
		header.Message += fmt.Sprintf(" Ready: %d. Gated: %d. Placed or succeeded: %d.", len(a.ready), len(a.gated), a.counted())
	}
	refusal := eventlog.RefusalGroup
	if reason == eventlog.GroupUnsupported {
		refusal = eventlog.RefusalUnsupported
	}
	for _, pod := range a.ready {
		decision := rejectionOf(pod, message)
		decision.Refusal = refusal
		a.addIfNews(decision)
	}
}

// awaitVictims leaves the members as they are, and answers only those that have had no answer.
func (a *groupAttempt) awaitVictims() {
	message := a.name() + " waits for preempted pods to leave its nominated nodes."
	header := a.conclude(eventlog.GroupReject, eventlog.GroupAwaitsVictims, message)
	if a.Last != nil {
		header.Fit = a.Last.Fit
		header.Domain = a.Last.Domain
	}
	for _, pod := range a.ready {
		stored := a.core.state.Pod(pod.Key)
		if stored.Last.Seq == 0 {
			decision := rejectionOf(pod, message)
			decision.Node = stored.Nominated
			decision.Held = stored.Held
			a.add(decision)
		}
	}
}

// reject ends an attempt in which the minimum, or any further member, finds no room.
func (a *groupAttempt) reject() {
	closest := a.closest()
	reason := a.reasonToWait()
	header := a.conclude(eventlog.GroupReject, reason, a.waitingMessage(closest, reason))
	header.Fit = closest.fit
	header.Domain = closest.value
	a.run.Quotation = closest.miss.quotation
	var held map[eventlog.Key]string
	if reason == eventlog.GroupNoRoom {
		held = a.considerHold(header)
	}
	// A gang that is partly placed is of no use until it is whole, so a member whose binding failed keeps its node.
	partlyPlaced := a.isPartlyPlaced()
	for _, pod := range a.ready {
		decision := rejectionOf(pod, header.Message)
		decision.Held = held[pod.Key]
		if partlyPlaced && decision.Held == "" && pod.Nominated != nil && !pod.Held && pod.Nominated.Object != nil {
			decision.Node = pod.Nominated.Name
		}
		if pod.Key == closest.miss.pod {
			decision.Rejections = closest.miss.rejections
			decision.Claims = closest.miss.claims
			decision.Extended = closest.miss.extended
		}
		a.addIfNews(decision)
	}
}

func (a *groupAttempt) reasonToWait() eventlog.GroupReason {
	switch {
	case a.quota.least() == 0:
		return eventlog.GroupExtraMembers
	case a.mostCapacity(a.everyMovablePod) < a.quota.least(), a.lackedResource(a.everyMovablePod) != "":
		return eventlog.GroupNeverFits
	default:
		return eventlog.GroupNoRoom
	}
}

func rejectionOf(pod *cluster.Pod, message string) *eventlog.Decision {
	return &eventlog.Decision{Pod: pod.Ref, Version: pod.Version, Cause: eventlog.CauseArrived, Action: eventlog.ActionReject, Message: message}
}
