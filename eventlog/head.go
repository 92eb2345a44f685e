package eventlog

import "context"

// CheckHead returns a *Damage unless the log still holds its recorded head.
func CheckHead(ctx context.Context, log Log) error {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return err
	}
	if err := bounds.checkEnd(); err != nil || bounds.Head.Frame < bounds.First {
		return err
	}
	f, err := log.Frame(ctx, bounds.Head.Frame)
	if err != nil {
		return err
	}
	return bounds.checkFrame(f)
}

func (b Bounds) checkFrame(f Frame) error {
	if f.Index == b.Head.Frame && f.Hash != b.Head.Hash {
		return Damaged(f.Index, "its hash is %.12s, but the recorded head has %.12s: it or a frame before it was rewritten", f.Hash, b.Head.Hash)
	}
	return nil
}

func (b Bounds) checkEnd() error {
	if b.Last < b.Head.Frame {
		return CutTail(b.Last, b.Head)
	}
	return nil
}
