package stream

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog/sleep"
)

var (
	errNoLeader = errors.New("it has no leader")
	errLagging  = errors.New("the server that answered is behind its leader")
)

// Unavailable reports whether an error says that NATS cannot be reached or cannot answer for now.
func Unavailable(err error) bool {
	const errNoPeers jetstream.ErrorCode = 10005
	var api *jetstream.APIError
	if errors.As(err, &api) {
		disabled := refusedWith(err, jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount)
		return api.Code == http.StatusServiceUnavailable && !disabled || api.ErrorCode == errNoPeers
	}
	var older *nats.APIError // which the object store gives
	if errors.As(err, &older) {
		return Unavailable(&jetstream.APIError{Code: older.Code, ErrorCode: jetstream.ErrorCode(older.ErrorCode)})
	}
	var network *net.OpError
	if errors.As(err, &network) {
		return network.Op != "remote error" // which is a refusal by TLS
	}
	return errors.IsAny(err, errNoLeader, errLagging, context.DeadlineExceeded, io.EOF, nats.ErrTimeout, nats.ErrNoServers, nats.ErrNoResponders,
		nats.ErrReconnectBufExceeded, nats.ErrDisconnected, jetstream.ErrNoStreamResponse)
}

// refusedWith reports whether JetStream has refused a request with one of the codes.
func refusedWith(err error, codes ...jetstream.ErrorCode) bool {
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) && slices.Contains(codes, refusal.ErrorCode)
}

// retry calls attempt until it returns nil or an error that is not transient, and logs meanwhile that it waits.
func retry(ctx context.Context, logger *slog.Logger, transient func(error) bool, attempt func() error) error {
	const reminder = 10 * time.Second
	var began, told time.Time
	for pause := retryPause / 16; ; pause = min(2*pause, retryPause) {
		err := attempt()
		if err == nil && !began.IsZero() {
			logger.Info("the log is back", "after", time.Since(began).Round(time.Millisecond))
		}
		if err == nil || !transient(err) {
			return err
		}
		if began.IsZero() {
			began = time.Now()
		}
		if ctx.Err() == nil && time.Since(told) >= reminder {
			logger.Warn("waiting for the log", "err", err.Error())
			told = time.Now()
		}
		if stopped := sleep.For(ctx, pause); stopped != nil {
			return errors.Wrapf(stopped, "waiting for the log (%v)", err)
		}
	}
}
