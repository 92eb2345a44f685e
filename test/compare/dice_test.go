package compare

import (
	"fmt"
	"math/rand/v2"

	"k8s.io/apimachinery/pkg/api/resource"
)

// dice is the one source of randomness, so that a seed always gives the same scenario.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) quantity(low, high int, unit string) resource.Quantity {
	return resource.MustParse(fmt.Sprint(d.between(low, high), unit))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some keeps each choice with even odds, and at least one.
func some[T any](d dice, choices ...T) []T {
	var kept []T
	sure := d.IntN(len(choices))
	for i, choice := range choices {
		if i == sure || d.chance(50) {
			kept = append(kept, choice)
		}
	}
	return kept
}
