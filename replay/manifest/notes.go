package manifest

import "fmt"

// notes gathers what the user should be told. A text that comes by the thousand is shown once, with a count.
type notes struct {
	firsts []note
	counts map[string]int
}

type note struct{ where, text string }

func (n *notes) add(where fmt.Stringer, text string) {
	if n.counts == nil {
		n.counts = map[string]int{}
	}
	if n.counts[text] == 0 {
		n.firsts = append(n.firsts, note{where: where.String(), text: text})
	}
	n.counts[text]++
}

func (n *notes) lines() []string {
	var lines []string
	for _, first := range n.firsts {
		line := first.where + ": " + first.text
		more := n.counts[first.text] - 1
		if more > 0 {
			line += fmt.Sprintf(" (and %d more like it)", more)
		}
		lines = append(lines, line)
	}
	return lines
}
