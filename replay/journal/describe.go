package journal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/replay/lists"
)

// Describe says in one line what an event means. For an Observed, before is
// the object as it was until then, or nil if that is not known. A delta is told without its details.
func Describe(e eventlog.Event, before eventlog.Object) string {
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		return epoch(body)
	case *eventlog.Observed:
		return observed(body, before, Decode(body))
	case *eventlog.Synced:
		return synced(body)
	case *eventlog.Answer:
		return answer(body)
	case *eventlog.Deferral:
		return deferral(body)
	case *eventlog.Decision:
		return decision(body)
	case *eventlog.GroupDecision:
		return groupDecision(body)
	case *eventlog.Verdict:
		return verdict(body)
	case *eventlog.Outcome:
		return then(fmt.Sprintf("decision %d for %s: %s", body.Decision, body.Pod, body.Result), body.Error)
	case *eventlog.Progress:
		return progress(body)
	case *eventlog.Pause:
		return pause(body)
	case *eventlog.SetAside:
		return fmt.Sprintf("set %s aside: %s", body.Pod.Key, body.Reason)
	case *eventlog.Outage:
		return outage(body)
	case *eventlog.Overdraft:
		return overdraft(body)
	case *eventlog.Checkpoint:
		return fmt.Sprintf("snapshot of the state at event %d", body.At)
	}
	return "time passed"
}

func outage(o *eventlog.Outage) string {
	if o.Over {
		return "the API server answers again"
	}
	return "the API server has not answered since " + o.Since.Format(time.RFC3339)
}

func overdraft(o *eventlog.Overdraft) string {
	if o.Over {
		return "the namespace " + o.Namespace + " is within its limit again"
	}
	return "the namespace " + o.Namespace + " has written twice its limit, so changes to its objects are held back"
}

func epoch(e *eventlog.Epoch) string {
	line := fmt.Sprintf("%s took over (berth %s, %s)", e.Identity, e.Version, e.Mode)
	if e.Release != "" {
		line += " with " + Rules(e)
	}
	return then(line, e.Break)
}

// Rules names the rules that an Epoch decides by.
func Rules(e *eventlog.Epoch) string {
	if e.Release == "" {
		return fmt.Sprintf("rules revision %d", e.Rules)
	}
	return fmt.Sprintf("rules revision %d for Kubernetes %s", e.Rules, e.Release)
}

// Decode returns the object that an event holds. It is nil after a deletion, for a delta, and if the bytes are no such object.
func Decode(o *eventlog.Observed) eventlog.Object {
	if o.Op == eventlog.OpDeleted || len(o.Delta) > 0 {
		return nil
	}
	object := o.Kind.New()
	if err := object.Unmarshal(o.Object); err != nil {
		return nil
	}
	return quantity.ClampAll(object) // an older version may have logged it
}

// changesAndAuthor names no author for a change whose details are not known, since they may rule one out.
func changesAndAuthor(o *eventlog.Observed, before, after eventlog.Object) (changes []string, author string) {
	if o.Op == eventlog.OpAdded {
		return nil, o.Manager
	}
	if before == nil || after == nil {
		return nil, ""
	}
	changes = Changes(before, after)
	return changes, Author(o.Manager, changes)
}

func observed(o *eventlog.Observed, before, after eventlog.Object) string {
	line := fmt.Sprintf("%s %s %s", o.Kind, o.Key, o.Op)
	changes, author := changesAndAuthor(o, before, after)
	if author != "" {
		line += " by " + author
	}
	if len(changes) > 0 {
		return then(line, strings.Join(changes, ", "))
	}
	if pod, ok := before.(*corev1.Pod); ok && o.Op == eventlog.OpDeleted && pod.Spec.NodeName != "" {
		return line + " from " + pod.Spec.NodeName
	}
	if o.Op != eventlog.OpAdded {
		return line
	}
	switch after := after.(type) {
	case *corev1.Pod:
		facts := append(became("on", "", after.Spec.NodeName), "requests "+Requests(after))
		facts = append(facts, became("in the group", "", eventlog.GroupOf(after).Name)...)
		if trim.IsSummary(after) {
			facts = append(facts, summaryNote)
		}
		return then(line, strings.Join(facts, ", "))
	case *corev1.Node:
		return then(line, strings.Join(append([]string{amounts(after.Status.Allocatable)}, became("taints", "", strings.Join(Taints(after), ", "))...), "; "))
	}
	return then(line, strings.Join(groupFacts(after), ", "))
}

func synced(s *eventlog.Synced) string {
	var restored []string
	for _, view := range s.Kinds {
		if view.Restored {
			restored = append(restored, view.Kind.String())
		}
	}
	line := fmt.Sprintf("caught up with the cluster (%d kinds)", len(s.Kinds))
	if len(restored) > 0 {
		line += "; etcd was restored, and went back for " + strings.Join(restored, ", ")
	}
	return line
}

func deferral(d *eventlog.Deferral) string {
	if d.YieldsTo.Name == "" {
		return fmt.Sprintf("%s waits for the extenders", d.Pod.Key)
	}
	return fmt.Sprintf("%s waits for the extenders' reply about %s, whose room it would take", d.Pod.Key, d.YieldsTo.Key)
}

func answer(a *eventlog.Answer) string {
	who := "the extenders (" + a.Topic.String() + ")"
	if a.Topic == eventlog.TopicDevices {
		who = "the device allocator"
	}
	if a.Error != "" {
		return fmt.Sprintf("%s failed for %s: %s", who, a.Pod.Key, a.Error)
	}
	// The answer for a gang has several replies for a node.
	asked, approved := sets.New[string](), sets.New[string]()
	for _, node := range a.Nodes {
		asked.Insert(node.Name)
		if node.Reply == eventlog.ReplyApproved {
			approved.Insert(node.Name)
		}
	}
	return fmt.Sprintf("%s approved %d of %d nodes for %s", who, len(approved), len(asked), a.Pod.Key)
}

func decision(d *eventlog.Decision) string {
	switch d.Action {
	case eventlog.ActionBind:
		return fmt.Sprintf("bind %s to %s", d.Pod.Key, d.Node)
	case eventlog.ActionPreempt:
		victims := Names(d.Victims)
		return fmt.Sprintf("preempt %s on %s for %s", cmp.Or(strings.Join(victims, ", "), "nobody"), d.Node, d.Pod.Key) + RequeuedClause(d)
	case eventlog.ActionWithdraw:
		return then(fmt.Sprintf("withdraw decision %d for %s", d.Withdraws, d.Pod.Key), d.Message)
	default:
		line := fmt.Sprintf("%s %s", d.Action, d.Pod.Key)
		if d.Held != "" {
			line += ", and hold room for it on " + d.Held
		}
		return then(line, d.Message)
	}
}

// RequeuedClause names the victims that a preemption does not delete, as the end of a sentence. It is "" if there are none.
func RequeuedClause(d *eventlog.Decision) string {
	pods := Names(d.Requeued)
	switch len(pods) {
	case 0:
		return ""
	case 1:
		return "; " + pods[0] + ", not yet bound, is requeued and not deleted"
	default:
		return "; " + strings.Join(pods, ", ") + ", not yet bound, are requeued and not deleted"
	}
}

func verdict(v *eventlog.Verdict) string {
	line := fmt.Sprintf("another scheduler bound %s to %s; ", v.Pod.Key, v.Node)
	switch v.Agreement {
	case eventlog.AgreementTop:
		return line + fmt.Sprintf("Berth agrees (top score, %d)", v.Score)
	case eventlog.AgreementLower:
		return line + fmt.Sprintf("Berth prefers %s (%d against %d)", v.Chosen, v.BestScore, v.Score)
	case eventlog.AgreementInfeasible:
		return then(line+"Berth rejects that node", v.Reason)
	default:
		return then(line+"Berth cannot tell", v.Reason)
	}
}

func progress(p *eventlog.Progress) string {
	subject := fmt.Sprintf("decision %d for %s", p.Decision, p.Pod.Key)
	switch p.Step {
	case eventlog.StepBindByUID:
		return subject + " is bound by UID alone, so its room is held until the answer is definite"
	case eventlog.StepGiveUp:
		return subject + " is being given up"
	case eventlog.StepWithdrawn:
		return then(subject+" is withdrawn", p.Error)
	case eventlog.StepClaimCreated:
		return subject + " has created the claim for its extended resources"
	default:
		return then(subject+" is held up", p.Error)
	}
}

func pause(p *eventlog.Pause) string {
	if p.Lifted {
		return fmt.Sprintf("namespace %s is no longer paused", p.Namespace)
	}
	return then(fmt.Sprintf("namespace %s is paused, so its pods are tried one at a time", p.Namespace), p.Message)
}

func then(line, detail string) string {
	if detail == "" {
		return line
	}
	return line + ": " + detail
}

// Names returns the namespace and name of each object.
func Names(refs []eventlog.Ref) []string { return lists.Map(refs, eventlog.Ref.String) }
