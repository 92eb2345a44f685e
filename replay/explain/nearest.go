package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/projector/store"
)

const (
	searchedNames = 50_000
	offeredNames  = 5
	longestName   = 253
)

func unknownPod(ctx context.Context, index *store.Pods, target string, query store.Query) error {
	recent, err := index.Recent(ctx, searchedNames)
	if err != nil {
		return err
	}
	names := map[string]string{}
	for _, pod := range recent {
		names[pod.String()] = pod.Name
	}
	err = errors.Newf("no pod matches %q", target)
	if query.Namespace != "" && !strings.HasPrefix(target, query.Namespace+"/") {
		err = errors.Newf("no pod matches %q in the namespace %q", target, query.Namespace)
	}
	return suggestNames(err, cmp.Or(query.Name, query.Owner.Name), names)
}

// suggestNames adds the nearest names as a hint. names maps each as it is shown to the part that is compared.
func suggestNames(err error, wanted string, names map[string]string) error {
	err = errors.Mark(err, ErrNotFound)
	if len(names) == 0 {
		return err
	}
	wanted = strings.ToLower(wanted[:min(len(wanted), longestName)])
	distances := make(map[string]int, len(names))
	for shown, name := range names {
		// People forget a pod's generated suffix, so a name that begins with or contains the word is nearly as close as an
		// equal one. An edit counts 2, which leaves room to rank those in between.
		beginning := name[:min(len(name), len(wanted))]
		distances[shown] = min(2*distance(wanted, name), 2*distance(wanted, beginning)+1)
		if strings.Contains(name, wanted) {
			distances[shown] = min(distances[shown], 2)
		}
	}
	nearest := slices.Sorted(maps.Keys(names))
	slices.SortStableFunc(nearest, func(a, b string) int { return distances[a] - distances[b] })
	limit := distances[nearest[0]] + 2
	nearest = slices.DeleteFunc(nearest[:min(len(nearest), offeredNames)], func(name string) bool { return distances[name] > limit })
	return WithMeant(errors.WithHint(err, "the nearest names: "+strings.Join(nearest, ", ")), nearest)
}

// distance counts the insertions, deletions and replacements that turn a into b: the Levenshtein distance.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			above := row[j+1]
			row[j+1] = min(diagonal, row[j]+1, above+1)
			diagonal = above
		}
	}
	return row[len(b)]
}
