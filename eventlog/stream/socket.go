package stream

import (
	"io"
	"net"
	"os"
	"time"

	"github.com/cockroachdb/errors"
)

// openSocket lets other processes read. Its directory is private, so only this user can connect.
// It outlasts a restart of the server, during which readers are turned away and use the files.
func (e *embedded) openSocket() error {
	_ = os.Remove(e.dir.socket()) // left by a crash
	err := e.dir.withSocketPath(func(path string) (err error) {
		e.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return errors.WithStack(err)
	})
	if err != nil {
		return errors.Wrapf(err, "opening %s", e.dir.socket())
	}
	e.listener.SetUnlinkOnClose(false)
	e.relays.Go(e.acceptReaders)
	return errors.WithStack(os.Chmod(e.dir.socket(), 0o600))
}

func (e *embedded) acceptReaders() {
	for {
		conn, err := e.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			e.logger.Warn("accepting a reader", "err", err.Error())
			time.Sleep(retryPause)
			continue
		}
		e.relay(conn)
	}
}

func (e *embedded) relay(reader net.Conn) {
	inner, err := e.InProcessConn()
	if err != nil {
		_ = reader.Close()
		return
	}
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		// A reader that has stopped reading must not hold up the other direction.
		_ = reader.Close()
		_ = inner.Close()
	}
	e.relays.Go(func() { forward(reader, inner) })
	e.relays.Go(func() { forward(inner, reader) })
}

func (e *embedded) closeSocket() {
	if e.listener != nil {
		_ = e.listener.Close()
		_ = os.Remove(e.dir.socket())
	}
}
