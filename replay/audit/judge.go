package audit

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/types/ref"

	"github.com/berth-scheduler/berth/replay/lists"
)

// judgement is an evaluation, with the neighbour to which it is due if the rule is pairwise and there is one.
type judgement struct {
	evaluation
	because *placedPod
}

// judge returns a rule's result for a pod, with all its neighbours.
func (p *placements) judge(pod *placedPod, rule int) judgement {
	e := p.evaluators[rule]
	n := pod.node
	input := n.ruleInput(rule, pod.onNode)
	if !e.pairwise {
		return judgement{evaluation: e.evaluate(input, neighboursOf(pod, rule))}
	}
	worst := judgement{evaluation: e.ask(input)}
	if !e.readsNeighbours {
		return worst
	}
	for place := 0; place < len(n.pods) && worst.result != Violated; place++ {
		if place == pod.onNode {
			continue
		}
		input.neighbour = n.checks[rule][place].pod
		v := e.ask(input)
		if v.result > worst.result {
			worst = judgement{evaluation: v, because: n.pods[place]}
		}
	}
	return worst
}

// neighboursOf sorts by class, so that the list depends on nothing but what the rule reads.
func neighboursOf(pod *placedPod, rule int) []ref.Val {
	others := slices.Delete(slices.Clone(pod.node.checks[rule]), pod.onNode, pod.onNode+1)
	slices.SortFunc(others, func(a, b check) int { return strings.Compare(a.pod.key, b.pod.key) })
	return lists.Map(others, func(c check) ref.Val { return c.pod.value })
}

// judgeNode gives a rule's result on each of a node's pods.
func (p *placements) judgeNode(n *node, rule int, give func(*placedPod, judgement)) {
	if p.evaluators[rule].pairwise {
		for _, pod := range n.pods {
			give(pod, p.judge(pod, rule))
		}
		return
	}
	// Like pods on one node have like neighbours.
	judged := map[ruleInput]judgement{}
	for place, pod := range n.pods {
		input := n.ruleInput(rule, place)
		j, known := judged[input]
		if !known {
			j = p.judge(pod, rule)
			judged[input] = j
		}
		give(pod, j)
	}
}

// judgeAround gives the results that may differ now that a pod has come, changed or gone. Its class is nil if it has gone.
func (p *placements) judgeAround(changed *placedPod, now *class, rule int, give func(*placedPod, judgement)) {
	e := p.evaluators[rule]
	n := changed.node
	if !e.pairwise {
		p.judgeNode(n, rule, give)
		return
	}
	if now != nil {
		give(changed, p.judge(changed, rule))
	}
	if !e.readsNeighbours {
		return
	}
	for place, pod := range n.pods {
		c := &n.checks[rule][place]
		switch {
		case pod == changed:
		case c.because == changed:
			give(pod, p.judge(pod, rule))
		case now != nil && c.result != Violated:
			input := n.ruleInput(rule, place)
			input.neighbour = now
			v := e.ask(input)
			if v.result > c.result {
				give(pod, judgement{evaluation: v, because: changed})
			}
		}
	}
}
