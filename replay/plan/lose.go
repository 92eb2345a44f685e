package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// Loss is what follows if all the nodes with one value of a label fall silent.
type Loss struct {
	Domain string `json:"domain"`
	OK     bool   `json:"ok"`
	Nodes  int    `json:"nodes"`
	// Moved counts the pods that come back on other nodes, and Stranded those that do not.
	Moved     int            `json:"moved"`
	Stranded  int            `json:"stranded"`
	Workloads []WorkloadLoss `json:"workloads"` // those with stranded pods, worst first
}

// WorkloadLoss is a workload with pods that cannot come back.
type WorkloadLoss struct {
	simulate.Workload
	Stranded int `json:"stranded"`
	// Left counts its pods that still run.
	Left   int                `json:"left"`
	Cause  simulate.BlockedBy `json:"cause"`
	Reason string             `json:"reason"`
}

// Moment is how the cluster would have fared at one time in the past.
type Moment struct {
	store.Moment
	OK bool `json:"ok"`
	// Failing counts the domains whose loss strands pods, of which Worst strands the most.
	Failing  int    `json:"failing"`
	Worst    string `json:"worst,omitempty"`
	Stranded int    `json:"stranded"`
}

// domain is the nodes that are lost together.
type domain struct {
	name  string
	nodes []string
}

// labelNamed turns the short names "node", "zone" and "region" into labels, unless a node has a label of that very name.
func labelNamed(name string, nodes []*corev1.Node) string {
	if slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Labels[name] != "" }) {
		return name
	}
	short := map[string]string{"node": corev1.LabelHostname, "zone": corev1.LabelTopologyZone, "region": corev1.LabelTopologyRegion}
	return cmp.Or(short[name], name)
}

// domainOf is empty for a node that lacks the label.
func domainOf(node *corev1.Node, label string) string {
	if label == corev1.LabelHostname {
		return node.Name
	}
	return node.Labels[label]
}

// domains returns them by name.
func (p *player) domains(label string) (domains []domain) {
	byName := map[string][]string{}
	for _, node := range p.state.Nodes() {
		name := domainOf(node, label)
		if name != "" {
			byName[name] = append(byName[name], node.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		domains = append(domains, domain{name: name, nodes: byName[name]})
	}
	return domains
}

func noSuchLabel(label string) error {
	return errors.WithHint(errors.Mark(errors.Newf("no node has the label %q", label), ErrNothingToAsk), "give a label such as "+corev1.LabelTopologyZone+", or \"node\"")
}

// Lose loses each domain of a label in turn, in trials. The worst is then played as the proof.
func (c *Cluster) Lose(ctx context.Context, by string) (*Plan, error) {
	w, err := c.newWorkers(ctx)
	if err != nil {
		return nil, err
	}
	label := labelNamed(by, w.players[0].state.Nodes())
	domains := w.players[0].domains(label)
	if len(domains) == 0 {
		return nil, noSuchLabel(label)
	}
	losses, err := inTrials(ctx, w, len(domains), func(p *player, i int) Loss {
		if i > 0 && c.timedOut() {
			return Loss{}
		}
		c.progress(i, len(domains))
		p.lose(domains[i])
		return p.loss(domains[i], p.start)
	})
	if err != nil {
		return nil, err
	}
	losses = slices.DeleteFunc(losses, func(l Loss) bool { return l.Domain == "" })
	slices.SortStableFunc(losses, worstFirst)
	worst := domains[slices.IndexFunc(domains, func(d domain) bool { return d.name == losses[0].Domain })]
	p, plan, err := c.prove(ctx, "lose", func(p *player) { p.lose(worst) })
	if err != nil {
		return nil, err
	}
	losses[0] = p.loss(worst, p.start)
	slices.SortStableFunc(losses, worstFirst)
	plan.Losses = losses
	plan.TimedOut = len(losses) < len(domains)
	plan.OK = losses[0].OK && !plan.TimedOut
	plan.Answer = loseAnswer(plan, label, len(domains))
	plan.Limit.Text = fmt.Sprintf("The steps, placements and stranded pods are those of the worst loss, %s.", worst.name)
	return plan, p.Err()
}

func worstFirst(a, b Loss) int {
	return cmp.Or(cmp.Compare(b.Stranded, a.Stranded), cmp.Compare(b.Moved, a.Moved))
}

func (p *player) lose(d domain) {
	p.Lose(d.nodes...)
	p.takeOn(ActionLose, d.nodes...)
	p.Rest(p.ctx)
	if !p.Core().InTrial() {
		for _, node := range d.nodes {
			p.fates[node] = FateLost
		}
	}
}

// loss sums up the removals from the given one on.
func (p *player) loss(d domain, first int) Loss {
	unplaced := p.unplaced(first)
	loss := Loss{Domain: d.name, OK: len(unplaced) == 0, Nodes: len(d.nodes), Stranded: len(unplaced), Workloads: []WorkloadLoss{}}
	for _, removal := range p.Removals()[first:] {
		pod := p.state.PodOf(removal.Replacement)
		if pod != nil && !pod.Pending() {
			loss.Moved++
		}
	}
	rows := map[simulate.Workload]int{}
	for _, removal := range unplaced {
		if _, listed := rows[removal.Workload]; !listed {
			rows[removal.Workload] = len(loss.Workloads)
			pod := p.strandedBy(&removal)
			loss.Workloads = append(loss.Workloads, WorkloadLoss{Workload: pod.Workload, Left: p.Count(pod.Workload).Placed, Cause: pod.Cause, Reason: pod.Reason})
		}
		loss.Workloads[rows[removal.Workload]].Stranded++
	}
	// A workload that is wholly down is worse off than one that loses more pods but keeps some.
	slices.SortFunc(loss.Workloads, func(a, b WorkloadLoss) int {
		return cmp.Or(cmp.Compare(min(a.Left, 1), min(b.Left, 1)), cmp.Compare(b.Stranded, a.Stranded), a.Compare(b.Workload))
	})
	return loss
}

func (plan *Plan) failingLosses() (count int) {
	for _, loss := range plan.Losses {
		if !loss.OK {
			count++
		}
	}
	return count
}

func loseAnswer(plan *Plan, label string, domains int) string {
	noun := cmp.Or(map[string]string{corev1.LabelHostname: "node", corev1.LabelTopologyZone: "zone", corev1.LabelTopologyRegion: "region"}[label], label+" value")
	worst := plan.Losses[0]
	switch {
	case !worst.OK:
		return fmt.Sprintf("No: the cluster does not survive the loss of %d of %s. The worst is %s, which strands %s of %s.",
			plan.failingLosses(), words.Plural(len(plan.Losses), noun), worst.Domain, words.Plural(worst.Stranded, "pod"), words.Plural(len(worst.Workloads), "workload"))
	case plan.TimedOut:
		return fmt.Sprintf("The time ran out after %d of %s. The cluster survives the loss of each of those.", len(plan.Losses), words.Plural(domains, noun))
	}
	return fmt.Sprintf("Yes: the cluster survives the loss of any one of %s. The largest loss is %s, which moves %s.",
		words.Plural(domains, noun), worst.Domain, words.Plural(worst.Moved, "pod")) + plan.sideEffects()
}

// History gathers the answers of Lose for several moments.
type History struct {
	// Cluster and Worst are of the moment at which the most pods are stranded. Of equal ones it is the latest.
	Cluster *Cluster
	Worst   *Plan

	moments  []Moment
	worstAt  store.Moment
	timedOut bool
}

// Lose asks about the next moment, and takes its Scratch over.
func (h *History) Lose(ctx context.Context, at store.Moment, scratch *simulate.Scratch, by string, options Options) error {
	c, err := Load(ctx, scratch, options)
	if err != nil {
		return err
	}
	plan, err := c.Lose(ctx, by)
	if err != nil {
		return err
	}
	worst := plan.Losses[0]
	moment := Moment{Moment: at, OK: worst.OK, Failing: plan.failingLosses(), Stranded: worst.Stranded}
	if !worst.OK {
		moment.Worst = worst.Domain
	}
	h.moments = append(h.moments, moment)
	h.timedOut = h.timedOut || plan.TimedOut
	if h.Worst == nil || worst.Stranded >= h.Worst.Losses[0].Stranded {
		h.Cluster = c
		h.Worst = plan
		h.worstAt = at
	}
	return nil
}

// Plan returns the worst moment's plan, with all the moments. cutShort says that some were not added for lack of time.
func (h *History) Plan(cutShort bool) (*Plan, store.Moment) {
	plan := *h.Worst
	plan.Moments = h.moments
	plan.TimedOut = h.timedOut || cutShort
	failing := len(slices.DeleteFunc(slices.Clone(h.moments), func(m Moment) bool { return m.OK }))
	plan.OK = failing == 0 && !plan.TimedOut
	moments := words.Plural(len(h.moments), "moment")
	switch {
	case failing > 0:
		worst := plan.Losses[0]
		plan.Answer = fmt.Sprintf("No: the cluster would not have survived at %d of %s. The worst was %s, when losing %s would have stranded %s.",
			failing, moments, h.worstAt, worst.Domain, words.Plural(worst.Stranded, "pod"))
	case plan.TimedOut:
		plan.Answer = fmt.Sprintf("The time ran out after %s. The cluster would have survived each loss that was tried.", moments)
	default:
		plan.Answer = fmt.Sprintf("Yes: the cluster would have survived any one loss at each of %s.", moments)
	}
	return &plan, h.worstAt
}
