package lists

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMapKeepsTheOrderAndIsNeverNil(t *testing.T) {
	if diff := cmp.Diff([]string{"2", "1"}, Map([]int{2, 1}, strconv.Itoa)); diff != "" {
		t.Error(diff)
	}
	if Map(nil, strconv.Itoa) == nil {
		t.Error("an empty result is nil, which JSON writes as null")
	}
}

func TestGroupsAreInTheOrderOfTheirFirstItems(t *testing.T) {
	got := GroupBy([]string{"bb", "a", "aa", "ccc", "b"}, func(s string) int { return len(s) })
	if diff := cmp.Diff([][]string{{"bb", "aa"}, {"a", "b"}, {"ccc"}}, got); diff != "" {
		t.Error(diff)
	}
}
