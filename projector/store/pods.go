package store

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Pods finds pods, living or long gone, in a log as it was at OpenPods. It belongs to one goroutine.
type Pods struct {
	catalog   catalog
	stretches []*stretch
}

// stretch is the frames between two snapshots, or after the last.
type stretch struct {
	after, last uint64
	blobs       string  // the name of its index, if it has one
	filter      *filter // once read
	pods        []Pod
	loaded      bool
}

// OpenPods lists a log's indexes. Each is read when it is first needed.
func OpenPods(ctx context.Context, log eventlog.Log) (*Pods, error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return nil, err
	}
	first, err := c.podsAt(ctx, c.snapshots[0])
	if err != nil {
		return nil, err
	}
	p := &Pods{catalog: c, stretches: []*stretch{{pods: first, loaded: true}}}
	for i, id := range c.snapshots[1:] {
		p.stretches = append(p.stretches, &stretch{after: c.snapshots[i].frame, last: id.frame, blobs: id.String()})
	}
	p.stretches = append(p.stretches, &stretch{after: c.newest().frame, last: c.bounds.Last})
	return p, nil
}

// podsAt lists the pods that a snapshot holds, of which the log may have no event left.
func (c catalog) podsAt(ctx context.Context, id snapshotID) (pods []Pod, err error) {
	if id.frame == 0 {
		return nil, nil
	}
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.scan(func(entries iter.Seq[projector.Entry]) error {
		for entry := range entries {
			if pod := entry.Pod(); pod != nil {
				pods = append(pods, Pod{Ref: pod.Ref, Owner: ownerIn(pod.Raw()), First: pod.Since, Last: id.seq})
			}
		}
		return nil
	})
	if err != nil {
		return nil, id.damaged(err)
	}
	return pods, nil
}

// Find returns the incarnations that match, oldest first.
func (p *Pods) Find(ctx context.Context, q Query) ([]Pod, error) {
	if err := p.readFilters(ctx); err != nil {
		return nil, err
	}
	// A stretch may know a pod by its name alone, so first the names are found and then all that bears them.
	keys := map[eventlog.Key]bool{}
	names := map[string]bool{}
	for _, s := range p.stretches {
		pods, err := p.read(ctx, s, slices.Values([]string{q.term()}))
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if q.Matches(pod) {
				keys[pod.Key] = true
				names[pod.Name] = true
			}
		}
	}
	found := incarnations{byRef: map[eventlog.Ref]int{}}
	for _, s := range p.stretches {
		pods, err := p.read(ctx, s, maps.Keys(names))
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if keys[pod.Key] {
				found.add(pod)
			}
		}
	}
	slices.SortStableFunc(found.pods, func(a, b Pod) int { return cmp.Compare(a.First, b.First) })
	return slices.DeleteFunc(found.pods, func(pod Pod) bool { return !q.Matches(pod) }), nil
}

// Recent returns up to limit pods with distinct names, the latest first, to offer for a name that is not found.
func (p *Pods) Recent(ctx context.Context, limit int) ([]Pod, error) {
	var recent []Pod
	seen := map[eventlog.Key]bool{}
	for _, s := range slices.Backward(p.stretches) {
		if err := p.load(ctx, s); err != nil {
			return nil, err
		}
		for _, pod := range slices.Backward(s.pods) {
			if !seen[pod.Key] {
				recent = append(recent, Pod{Ref: pod.Ref, Owner: pod.Owner})
				seen[pod.Key] = true
			}
			if len(recent) >= limit {
				return recent, nil
			}
		}
	}
	return recent, nil
}

// read returns a stretch's pods, or none if its filter rules out every term. The empty term is never ruled out.
func (p *Pods) read(ctx context.Context, s *stretch, terms iter.Seq[string]) ([]Pod, error) {
	for t := range terms {
		if s.filter == nil || t == "" || s.filter.mayHold(t) {
			err := p.load(ctx, s)
			return s.pods, err
		}
	}
	return nil, nil
}

// load falls back on the frames if the index is missing, damaged or of another stretch.
func (p *Pods) load(ctx context.Context, s *stretch) error {
	if s.loaded {
		return nil
	}
	var data []byte
	var err error
	if s.blobs != "" {
		data, err = p.blob(ctx, s.blobs+indexBlob)
		if err != nil {
			return err
		}
	}
	x, err := decodeIndex(data)
	if err != nil || x.after != s.after {
		x, err = scanPods(ctx, p.catalog.log, s.after, s.last)
	}
	s.pods = x.pods
	s.loaded = err == nil
	return err
}

func (p *Pods) blob(ctx context.Context, name string) ([]byte, error) {
	data, err := p.catalog.log.Blob(ctx, name)
	if errors.Is(err, eventlog.ErrNoBlob) {
		return nil, nil
	}
	return data, err
}

// incarnations joins what successive stretches say of the same pods.
type incarnations struct {
	pods  []Pod
	byRef map[eventlog.Ref]int // with no UID: the latest of that name
}

func (n *incarnations) add(part Pod) {
	i, ok := n.byRef[part.Ref]
	if !ok {
		i = len(n.pods)
		n.byRef[part.Ref] = i
		n.byRef[eventlog.Ref{Key: part.Key}] = i
		n.pods = append(n.pods, Pod{Ref: part.Ref, First: part.First})
	}
	pod := &n.pods[i]
	pod.Owner = cmp.Or(pod.Owner, part.Owner)
	pod.Last = max(pod.Last, part.Last)
	pod.Frames = append(pod.Frames, part.Frames...)
	slices.Sort(pod.Frames)
	pod.Frames = slices.Compact(pod.Frames)
}
