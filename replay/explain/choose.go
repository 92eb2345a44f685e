package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/projector/store"
)

// maxLives bounds how many of an owner's pods have their lives read.
const maxLives = 30

// choose picks the pod that the request most likely means, and sums the others up.
// For an owner, that is a pod that still waits, or else one that is stuck terminating, or else the one whose fate was settled last.
func (q *lookup) choose(ctx context.Context, found match, workload *Workload) (*life, []Other, error) {
	stuck := workload != nil && workload.Pending == 0 && workload.Stuck > 0
	if stuck && slices.ContainsFunc(found.pods, func(pod store.Pod) bool { return pod.UID == workload.Terminating[0].UID }) {
		found = match{pods: found.pods, pinned: workload.Terminating[0].UID}
	}
	pods, err := q.shortlist(ctx, found)
	if err != nil {
		return nil, nil, err
	}
	lives := make([]*life, len(pods))
	for i, pod := range pods {
		lives[i], err = q.readLife(ctx, pod)
		if err != nil {
			return nil, nil, err
		}
	}
	chosen := 0
	if found.byOwner || found.selected {
		slices.SortStableFunc(lives, func(a, b *life) int { return cmp.Compare(b.fateEvent().Seq, a.fateEvent().Seq) })
		chosen = max(0, slices.IndexFunc(lives, func(l *life) bool { return l.fate().waiting() }))
	}
	if len(lives) == 0 || found.pinned != "" && lives[0].UID != found.pinned {
		return nil, nil, notFound("the log's index lacks the pod with the UID %s", found.pinned)
	}
	var others []Other
	for i, l := range lives {
		if i != chosen {
			at := l.fateEvent()
			others = append(others, Other{Ref: l.Ref, Fate: l.fate(), Node: l.node(), Sequence: at.Seq, Time: at.Time, Created: l.last.CreationTimestamp.Time})
		}
	}
	return lives[chosen], others, nil
}

// shortlist chooses the pods whose lives are read. First comes the pod that the target names exactly or, if an owner
// has too many to read, those that are pending. The rest follow from the newest to the oldest.
func (q *lookup) shortlist(ctx context.Context, found match) ([]store.Pod, error) {
	pods := slices.Clone(found.pods)
	slices.Reverse(pods)
	urgent := func(pod store.Pod) bool { return pod.UID == found.pinned }
	if (found.byOwner || found.selected) && len(pods) > maxLives {
		state, err := q.present(ctx)
		if err != nil {
			return nil, err
		}
		urgent = func(pod store.Pod) bool {
			stored := state.PodOf(pod.Ref)
			return stored != nil && stored.Pending()
		}
		slices.SortStableFunc(pods, func(a, b store.Pod) int { return cmp.Compare(b.Last, a.Last) })
	}
	first := slices.DeleteFunc(slices.Clone(pods), func(pod store.Pod) bool { return !urgent(pod) })
	pods = append(first, slices.DeleteFunc(pods, urgent)...)
	return pods[:min(len(pods), maxLives)], nil
}
