package stream

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
)

// healthInterval is the time between two looks at the server, and between two attempts to bring it back.
const healthInterval = time.Second

// trouble is why the embedded server takes no frames.
type trouble struct {
	cause error
	// passing says that it is expected to end without anyone's help, or with nothing but room on the disk.
	passing bool
}

// ready returns why frames cannot be written just now, if so.
func (e *embedded) ready() error {
	if t := e.trouble.Load(); t != nil {
		return t.cause
	}
	return nil
}

// health returns what keeps the server down, unless that is only a lack of room.
func (e *embedded) health() error {
	if t := e.trouble.Load(); t != nil && !t.passing {
		return t.cause
	}
	return nil
}

// keepRunning replaces the server whenever it has failed. After one failed write it refuses all others for good.
func (e *embedded) keepRunning(ctx context.Context) {
	for wait(ctx, healthInterval) == nil {
		e.stopIfFailed()
		if e.trouble.Load() == nil {
			continue
		}
		if err := e.bringBack(ctx); err != nil {
			e.trouble.Store(&trouble{cause: err, passing: OutOfRoom(err)})
			continue
		}
		e.trouble.Store(nil)
	}
}

func (e *embedded) stopIfFailed() {
	server := e.server.Load()
	if server == nil {
		return
	}
	err := server.health()
	if err == nil {
		return
	}
	e.logger.Warn("starting the embedded NATS server again", "err", err.Error())
	e.trouble.CompareAndSwap(nil, &trouble{cause: err, passing: true})
	e.server.Store(nil)
	server.stop()
}

// bringBack returns nil once frames can be written. The server is started before there is room
// for them, if it can be, because readers and retention need it.
func (e *embedded) bringBack(ctx context.Context) error {
	if e.server.Load() == nil {
		if _, err := e.start(ctx); err != nil {
			return err
		}
	}
	if err := e.dir.checkRoom(); err != nil {
		return err
	}
	// A server starts even if it cannot open the stream.
	return e.server.Load().health()
}

// wait returns an error if ctx ends before the time has passed.
func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return errors.WithStack(ctx.Err())
	case <-time.After(d):
		return nil
	}
}
