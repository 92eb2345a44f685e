package stream

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/eventlog/sleep"
)

// healthInterval is the time between two looks at the server, and between two attempts to bring it back.
const healthInterval = time.Second

// failure is why the embedded server takes no frames.
type failure struct {
	cause error
	// transient says that it is expected to end without anyone's help, or with nothing but room on the disk.
	transient bool
}

// ready returns why frames cannot be written just now, if so.
func (e *embedded) ready() error {
	if t := e.failure.Load(); t != nil {
		return t.cause
	}
	return nil
}

// health returns what keeps the server down, unless that is only a lack of room.
func (e *embedded) health() error {
	if t := e.failure.Load(); t != nil && !t.transient {
		return t.cause
	}
	return nil
}

// keepRunning replaces the server whenever it has failed. After one failed write it refuses all others for good.
func (e *embedded) keepRunning(ctx context.Context) {
	for {
		if err := sleep.For(ctx, healthInterval); err != nil {
			return
		}
		e.stopIfFailed()
		if e.failure.Load() == nil {
			continue
		}
		if err := e.restart(ctx); err != nil {
			e.failure.Store(&failure{cause: err, transient: OutOfRoom(err)})
			continue
		}
		e.failure.Store(nil)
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
	e.failure.CompareAndSwap(nil, &failure{cause: err, transient: true})
	e.server.Store(nil)
	server.stop()
}

// restart returns nil once frames can be written. The server is started before there is room
// for them, if it can be, because readers and retention need it.
func (e *embedded) restart(ctx context.Context) error {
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
