package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/projector/store"
)

// readLives bounds the lives that are read of an owner with many pods.
const readLives = 30

// choose picks the pod that the asker most likely means, and sums the others up.
func (q *inquiry) choose(ctx context.Context, found match) (*life, []Other, error) {
	pods, err := q.shortlist(ctx, found)
	if err != nil {
		return nil, nil, err
	}
	lives := make([]*life, len(pods))
	for i, pod := range pods {
		if lives[i], err = q.readLife(ctx, pod); err != nil {
			return nil, nil, err
		}
	}
	chosen := 0
	if found.byOwner {
		slices.SortStableFunc(lives, func(a, b *life) int { return cmp.Compare(b.sealed().Seq, a.sealed().Seq) })
		chosen = max(0, slices.IndexFunc(lives, func(l *life) bool { return l.fate().waiting() }))
	}
	if len(lives) == 0 || found.pinned != "" && lives[0].UID != found.pinned {
		return nil, nil, errors.Mark(errors.Newf("the log's index lacks the pod with the UID %s", found.pinned), ErrNotFound)
	}
	var others []Other
	for i, l := range lives {
		if at := l.sealed(); i != chosen {
			others = append(others, Other{Ref: l.Ref, Fate: l.fate(), Node: l.node(), Sequence: at.Seq, Time: at.Time})
		}
	}
	return lives[chosen], others, nil
}

// shortlist puts first the pod that the target pins or, in a large set, those that are pending. The rest go from the latest.
func (q *inquiry) shortlist(ctx context.Context, found match) ([]store.Pod, error) {
	pods := slices.Clone(found.pods)
	slices.Reverse(pods)
	urgent := func(pod store.Pod) bool { return pod.UID == found.pinned }
	if found.byOwner && len(pods) > readLives {
		state, err := store.StateAt(ctx, q.log, q.horizon.Seq)
		if err != nil {
			return nil, err
		}
		urgent = func(pod store.Pod) bool {
			stored := state.Pod(pod.Key)
			return stored != nil && stored.UID == pod.UID && stored.Pending()
		}
		slices.SortStableFunc(pods, func(a, b store.Pod) int { return cmp.Compare(b.Last, a.Last) })
	}
	first := slices.DeleteFunc(slices.Clone(pods), func(pod store.Pod) bool { return !urgent(pod) })
	pods = append(first, slices.DeleteFunc(pods, urgent)...)
	return pods[:min(len(pods), readLives)], nil
}
