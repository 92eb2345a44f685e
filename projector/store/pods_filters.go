package store

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// filtersTogether are read at once, since a long log has hundreds and each is a request if the log is in a bucket.
const filtersTogether = 16

// readFilters reads the filter of each stretch that has not been read in any way. A stretch whose filter is missing,
// damaged or of another stretch is left without one.
func (p *Pods) readFilters(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filtersTogether)
	for _, s := range p.stretches {
		if s.loaded || s.filter != nil || s.blobs == "" {
			continue
		}
		group.Go(func() error {
			data, err := p.blob(ctx, s.blobs+filterBlob)
			f, decodeErr := decodeFilter(data)
			if decodeErr == nil && f.after == s.after {
				s.filter = &f
			}
			return err
		})
	}
	return group.Wait()
}
