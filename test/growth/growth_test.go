package growth

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/test/growth/loops"
)

// The largest size is four times the smallest. So linear work grows 4 times, sorting about 5.5 times, and quadratic work 16 times.
const (
	maxGrowth = 9
	// A loop that ran less often than this is not quadratic, however its count jumps.
	fewRuns = 200 * 200 / 8
)

func TestWorkGrowsNoFasterThanTheInput(t *testing.T) {
	probe, places := buildProbe(t)
	output := json.NewDecoder(bytes.NewReader(run(t, probe, "-seeds", cmp.Or(os.Getenv("BERTH_SEEDS"), "1"))))
	var cases []string
	for output.More() {
		var m loops.Measurement
		must(t, output.Decode(&m))
		cases = append(cases, m.Case)
		checkLoops(t, &m, places)
		checkBytes(t, &m)
		checkBystander(t, &m, places)
	}
	// If the search for lists broke, the test would pass on nothing.
	all := strings.Join(cases, "\n")
	for _, wanted := range []string{"Pod.Spec.TopologySpreadConstraints ", "Pod.Spec.InitContainers[].Resources.Requests ", "Node.Spec.Taints "} {
		if !strings.Contains(all, wanted) {
			t.Errorf("%s was not grown", wanted)
		}
	}
	t.Logf("%d cases, with %d loops counted", len(cases), len(places))
}

func checkLoops(t *testing.T, m *loops.Measurement, places []place) {
	if len(m.All[2].Loops) == 0 {
		t.Errorf("%s: no loop was counted", m.Case)
	}
	for loop, large := range m.All[2].Loops {
		small := m.All[0].Loops[loop]
		middle := m.All[1].Loops[loop]
		// A count that jumps only at the last size comes from a change of method, such as a cache that is no longer worth keeping.
		growsEarly := 2*middle >= 5*small
		if large > fewRuns && large > maxGrowth*small && growsEarly && !isExcused(m.Case, places[loop]) && !dependsOnPivots(places[loop]) {
			t.Errorf("%s: the loop %s ran %d, %d and %d times at the sizes %v", m.Case, places[loop], small, middle, large, loops.Sizes)
		}
	}
}

// isExcused is for two loops over what one decision reserves. Each runs once for each of the decision's
// volumes, and not for each node, and the limit on a pod's volumes bounds it.
func isExcused(name string, loop place) bool {
	return strings.HasPrefix(name, "Pod.Spec.Volumes ") && (loop.function == "release" || loop.function == "ownerOf")
}

// dependsOnPivots is for the loops of a quicksort's partition, whose counts vary widely when the input is in a map's order.
// Sorting too often still shows in the other loops of the sort.
func dependsOnPivots(loop place) bool {
	return loop.function == "partitionCmpFunc" || loop.function == "partitionOrdered"
}

// checkBytes finds what has no loop in a counted package, such as copying a list for each of its elements.
// From one doubling to the next, the increase doubles if it is linear, and grows four times if it is quadratic.
// The total of linear work at most doubles.
func checkBytes(t *testing.T, m *loops.Measurement) {
	const noise = 64 << 10
	first, second := m.All[1].Bytes-m.All[0].Bytes, m.All[2].Bytes-m.All[1].Bytes
	if second > 3*first+noise && m.All[2].Bytes > 2*m.All[1].Bytes {
		t.Errorf("%s: %d, %d and %d bytes were allocated at the sizes %v", m.Case, m.All[0].Bytes, m.All[1].Bytes, m.All[2].Bytes, loops.Sizes)
	}
}

// checkBystander allows for a binary search, and for lists whose order differs between plays, but not for a step for each element.
func checkBystander(t *testing.T, m *loops.Measurement, places []place) {
	small, large := m.Bystander[0], m.Bystander[2]
	for loop, runs := range large.Loops {
		if runs-small.Loops[loop] >= (loops.Sizes[2]-loops.Sizes[0])/2 {
			t.Errorf("%s: for a pod that this does not affect, the loop %s ran %d times at size %d, and %d times at size %d",
				m.Case, places[loop], small.Loops[loop], loops.Sizes[0], runs, loops.Sizes[2])
		}
	}
}
