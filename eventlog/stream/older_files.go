package stream

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
)

// The check of the files that a start did not read leaves the disk to the start, and then takes at most 32 MiB a second.
const (
	checkDelay    = 30 * time.Second
	checkInterval = 24 * time.Hour
	checkStep     = 8 << 20
	checkPause    = 250 * time.Millisecond
)

func (e *embedded) keepChecking(ctx context.Context) {
	for delay := checkDelay; ; delay = checkInterval {
		if err := sleep.For(ctx, delay); err != nil {
			return
		}
		e.checkOlderFiles(ctx, checkPause)
	}
}

// checkOlderFiles reads every full file, and reports the first lost frame. Scheduling
// goes on, since the state does not depend on a frame that the start did not need.
func (e *embedded) checkOlderFiles(ctx context.Context, pause time.Duration) {
	err := e.findDamage(ctx, pause)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		e.damage.Store(nil)
	default:
		e.logger.Error("a part of the log's history cannot be read; scheduling goes on", "err", err.Error())
		e.damage.Store(&err)
	}
}

func (e *embedded) findDamage(ctx context.Context, pause time.Duration) error {
	files, err := e.dir.blocks().Open()
	if err != nil {
		return err
	}
	end, err := files.FirstOfNewest(1)
	if err != nil {
		return err
	}
	h, err := readHead(e.dir.head())
	if err != nil {
		return err
	}
	sincePause := 0
	for index := h.first; index < end; index++ {
		data, err := files.Message(index)
		if err != nil {
			// Retention records how far it will go before it removes a file.
			now, headErr := readHead(e.dir.head())
			if headErr != nil || now.first == h.first {
				return errors.CombineErrors(err, headErr)
			}
			return e.findDamage(ctx, pause)
		}
		sincePause += len(data)
		if sincePause < checkStep {
			continue
		}
		sincePause = 0
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// Damage returns why a part of the embedded log's history cannot be read, if a check in the background has found that.
// It returns nil again once retention has removed the frame.
func (s *Stream) Damage() error {
	if s.server == nil {
		return nil
	}
	found := s.server.damage.Load()
	if found == nil {
		return nil
	}
	damage := eventlog.AsDamage(*found)
	if damage != nil && damage.Frame > 0 && damage.Frame < s.currentHead().first {
		return nil
	}
	return *found
}
