package column

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestAPoolKeepsTheKeysThatWereUsedLast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var p pool[Key]
	var kept []Key // the least recently used first
	for step := range 5000 {
		key := Key{Owner: random.IntN(3), Input: strconv.Itoa(random.IntN(3))}
		limit := 1 + random.IntN(6)
		wasKept := slices.Contains(kept, key)
		if wasKept {
			kept = slices.DeleteFunc(kept, func(other Key) bool { return other == key })
		} else {
			kept = kept[max(len(kept)+1-limit, 0):]
		}
		kept = append(kept, key)

		value, cached := p.get(key, limit)
		if cached != wasKept || cached && *value != key {
			t.Fatalf("step %d: %v gave the value of %v, and cached is %v", step, key, *value, cached)
		}
		*value = key
	}
}
