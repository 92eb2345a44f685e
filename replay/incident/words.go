package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-scheduler/berth/replay/words"
)

// mostNamed is how many things a line names before it counts the rest.
const mostNamed = 3

// Share is how many of a line's nodes or pods have one zone, pool or workload.
type Share struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// sharesOf returns the largest first.
func sharesOf(counts map[string]int) []Share {
	shares := make([]Share, 0, len(counts))
	for name, n := range counts {
		shares = append(shares, Share{Name: name, Count: n})
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return shares
}

// largest is a phrase such as "general (40), gpu (8) and 2 more".
func largest(shares []Share) string {
	parts := make([]string, len(shares))
	for i, share := range shares {
		parts[i] = fmt.Sprintf("%s (%d)", share.Name, share.Count)
	}
	return some(parts)
}

// some names at most mostNamed things: "a, b and c", or "a, b and 4 more".
func some(things []string) string { return words.Some(things, mostNamed-1) }

// outOf is "all", "none" or the number, for a part of a total.
func outOf(part, total int) string {
	switch part {
	case 0:
		return "none"
	case total:
		return "all"
	default:
		return strconv.Itoa(part)
	}
}

func lengthText(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	default:
		return duration.HumanDuration(d)
	}
}

// brief cuts text that came from the cluster, so that one long message cannot fill the screen.
func brief(text string) string {
	const most = 160
	runes := []rune(text)
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}
