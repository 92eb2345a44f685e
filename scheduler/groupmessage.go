package scheduler

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// Each Decision for a member is a write to its pod. So in a gang of more than smallGang
// pending members, a message that differs only in its counts is news only after renewCountsAfter.
const (
	smallGang        = 16
	renewCountsAfter = time.Minute
)

// addIfNews adds a decision that leaves a member pending, unless it would tell the log and the pod nothing new.
func (a *groupAttempt) addIfNews(d *eventlog.Decision) {
	state := a.core.state
	pod := state.Pod(d.Pod.Key)
	isNewVictim := func(victim eventlog.Ref) bool { return !state.Pod(victim.Key).Terminating() }
	acts := pod.Nominated != d.Node || pod.Held != d.Held || len(d.Displaced)+len(d.Claims) > 0 || slices.ContainsFunc(d.Victims, isNewVictim)
	switch {
	case acts || pod.Last.Seq == 0:
	case pod.Last.Message == d.Message:
		return
	case len(a.ready) > smallGang && state.Time().Sub(pod.Last.Time) < renewCountsAfter && sameButForCounts(pod.Last.Message, d.Message):
		return
	}
	a.add(d)
}

// miss says why the first member that did not fit in a domain did not.
type miss struct {
	pod        eventlog.Key
	reason     string
	rejections []eventlog.Rejection
	quotation  Quotation

	// These are what the PostFilter plugins would deallocate or delete, so that the member may fit next time.
	claims   []eventlog.ClaimChoice
	extended *eventlog.ExtendedClaim
}

// missOf tries a member that has just failed once more, in order to learn why.
func (a *groupAttempt) missOf(m *member, in *domain) miss {
	one, proceed := a.attemptFor(m, in)
	if !proceed {
		reason := one.decision.Message
		if one.rejectedAll != nil {
			reason = one.rejectedAll.Reason
		}
		return miss{pod: m.Key, reason: reason, rejections: one.decision.Rejections, quotation: one.quotation}
	}
	if len(one.candidates.Slots) > 0 {
		one.choose() // for an error, if there is one
	}
	if one.decision.Action == eventlog.ActionError {
		return miss{pod: m.Key, reason: one.decision.Message, quotation: one.quotation}
	}
	var all histogram
	for _, node := range one.candidates.All() {
		result := one.checkWithNominees(node)
		if !result.passed() {
			all.count(result)
		}
	}
	reason := furthestReason(one, &all)
	all.finish(0)
	one.runPostFilters(all.statuses)
	return miss{pod: m.Key, reason: reason, rejections: all.rejections, claims: one.decision.Claims, extended: one.decision.Extended}
}

// furthestReason returns the commonest reason of the last filter that rejected any node. The
// nodes that got so far say more than the others, which may be of the wrong kind altogether.
func furthestReason(one *attempt, all *histogram) string {
	for i := range slices.Backward(one.filters) {
		var own histogram
		for j, s := range all.statuses {
			if s.by == &one.filters[i] {
				own.statuses = append(own.statuses, s)
				own.nodes = append(own.nodes, all.nodes[j])
			}
		}
		own.finish(0)
		if len(own.rejections) > 0 {
			return slices.MaxFunc(own.rejections, func(a, b eventlog.Rejection) int { return cmp.Compare(a.Nodes, b.Nodes) }).Reason
		}
	}
	return "no node is a candidate"
}

// waitingMessage words a rejection, as in "ml/train needs 16 pods; 13 fit. The other 3 lack nvidia.com/gpu. Closest: rack r7 with 13."
func (a *groupAttempt) waitingMessage(closest *domain, reason eventlog.GroupReason) string {
	var sentences []string
	needs := fmt.Sprintf("%s needs %s", a.name(), countOf(a.Model.Minimum, "pod"))
	fit := a.counted() + closest.fit
	lacking := max(a.quota.least()-closest.fit, 1)
	switch {
	case len(a.cluster.Nodes) == 0:
		return needs + ", and there are no nodes available to schedule pods."
	case len(a.domains) == 0:
		return fmt.Sprintf("%s on nodes with the label %s, and no node has it.", needs, a.Model.TopologyKey)
	case closest.feasible:
		return a.lacksResourcesMessage()
	case reason == eventlog.GroupExtraMembers:
		sentences = append(sentences, fmt.Sprintf("%s has its minimum of %s.", a.name(), countOf(a.Model.Minimum, "pod")))
		sentences = append(sentences, lackSentence(len(a.ready), closest.miss.reason))
	default:
		sentences = append(sentences, fmt.Sprintf("%s; %d fit.", needs, fit), lackSentence(lacking, closest.miss.reason))
	}
	if key := a.Model.TopologyKey; key != "" && fit > 0 {
		sentences = append(sentences, fmt.Sprintf("Closest: %s %s with %d.", path.Base(key), closest.value, fit))
	}
	if reason == eventlog.GroupNeverFits {
		sentences = append(sentences, "Even an empty cluster would not hold the group.")
	}
	if a.victimsRefused {
		sentences = append(sentences, "The extenders did not approve the victims that would make room.")
	}
	return strings.Join(sentences, " ")
}

func lackSentence(pods int, reason string) string {
	lack := "lack"
	do := "do"
	if pods == 1 {
		lack = "lacks"
		do = "does"
	}
	if resource, isShortage := strings.CutPrefix(reason, "Insufficient "); isShortage {
		return fmt.Sprintf("The other %d %s %s.", pods, lack, resource)
	}
	return fmt.Sprintf("The other %d %s not fit: %s.", pods, do, strings.TrimSuffix(reason, "."))
}

func (a *groupAttempt) lacksResourcesMessage() string {
	return fmt.Sprintf("%s needs %s by its minResources, and the cluster has less free.", a.name(), a.lackedResource(a.preemptible()))
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
