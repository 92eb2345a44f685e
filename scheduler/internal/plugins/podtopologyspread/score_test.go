package podtopologyspread

import (
	"math"
	"testing"
)

// A raw score is a count times the logarithm, rounded, so the two must never round apart.
func TestLogarithmGivesTheScoresThatMathLogDoes(t *testing.T) {
	for size := 2; size <= 50_002; size++ {
		own, reference := logarithm(size), math.Log(float64(size))
		if math.Abs(own-reference) > 4e-15 {
			t.Fatalf("ln %d = %v, want %v", size, own, reference)
		}
		for pods := 1.0; pods <= 250; pods++ {
			if math.Round(pods*own) != math.Round(pods*reference) {
				t.Fatalf("%v pods among %d domains round apart", pods, size)
			}
		}
	}
}
