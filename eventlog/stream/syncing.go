package stream

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
)

const (
	// varzSubject asks every server for its report. An account reaches it only by an import from the system account.
	varzSubject = "$SYS.REQ.SERVER.PING.VARZ"
	// varzSilence ends the wait for further servers, since nothing says how many there are.
	varzSilence = time.Second
	maxVarzSize = 1 << 20
)

// varz is the part of a server's monitoring report that says whether it syncs. No client request shows that.
type varz struct {
	ID      string `json:"server_id"`
	Name    string `json:"server_name"`
	Cluster struct {
		Name string `json:"name"`
	} `json:"cluster"`
	JetStream struct {
		// Config is nil on a server without JetStream.
		Config *struct {
			SyncAlways bool `json:"sync_always"`
		} `json:"config"`
	} `json:"jetstream"`
}

// checkSyncing refuses servers that say that they acknowledge a write before it is on disk,
// and notes whether as many say the opposite as the log has replicas.
func (s *Stream) checkSyncing(ctx context.Context, replicas int) error {
	synced, unsynced := map[string]bool{}, map[string]bool{}
	for _, report := range append(s.askSystemAccount(), s.askMonitors(ctx)...) {
		switch config := report.JetStream.Config; {
		case config == nil:
		case config.SyncAlways:
			synced[report.Name] = true
		default:
			unsynced[report.Name] = true
		}
	}
	s.syncs = len(unsynced) == 0 && len(synced) >= replicas
	names := strings.Join(slices.Sorted(maps.Keys(unsynced)), ", ")
	switch {
	case len(unsynced) > 0 && !s.options.Remote.AllowUnsynced:
		return errors.WithHint(errors.Newf("NATS acknowledges writes before it syncs them, on %s, so a power cut could lose decisions", names),
			"Set `jetstream { sync_interval: always }` on every server, or accept the risk with --nats-allow-unsynced.")
	case len(unsynced) > 0:
		s.logger.Warn("NATS acknowledges writes before it syncs them: a power cut can lose the log's last frames", "servers", names)
	case !s.syncs:
		s.logger.Info("cannot tell whether NATS syncs each write: every server needs sync_interval: always, and --nats-monitor-url lets berth check")
	}
	return nil
}

// askSystemAccount returns the reports of this cluster's servers, or none if this user may not ask.
func (s *Stream) askSystemAccount() []varz {
	inbox := s.conn.NewInbox()
	replies, err := s.conn.SubscribeSync(inbox)
	if err != nil {
		return nil
	}
	defer func() { _ = replies.Unsubscribe() }()
	if err := s.conn.PublishRequest(varzSubject, inbox, nil); err != nil {
		return nil
	}
	var reports []varz
	for {
		message, err := replies.NextMsg(varzSilence)
		if err != nil {
			return reports
		}
		var reply struct {
			Data varz `json:"data"`
		}
		if err := json.Unmarshal(message.Data, &reply); err != nil {
			continue
		}
		// Gateways and leaf nodes bring replies from servers that hold no part of the log.
		cluster := s.conn.ConnectedClusterName()
		if reply.Data.ID == s.conn.ConnectedServerId() || cluster != "" && reply.Data.Cluster.Name == cluster {
			reports = append(reports, reply.Data)
		}
	}
}

// askMonitors passes over a server that does not answer, since one that is down must not stop a start.
func (s *Stream) askMonitors(ctx context.Context) []varz {
	var reports []varz
	for _, monitor := range s.monitors {
		report, err := fetchVarz(ctx, monitor)
		if err != nil {
			s.logger.Warn("cannot ask a NATS server whether it syncs each write", "monitor", monitor.Host, "err", err.Error())
			continue
		}
		reports = append(reports, report)
	}
	return reports
}

func fetchVarz(ctx context.Context, monitor *url.URL) (varz, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, monitor.JoinPath("varz").String(), http.NoBody)
	if err != nil {
		return varz{}, errors.WithStack(err)
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return varz{}, errors.WithStack(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return varz{}, errors.Newf("it answered %s", response.Status)
	}
	var report varz
	err = json.NewDecoder(io.LimitReader(response.Body, maxVarzSize)).Decode(&report)
	if err != nil || report.ID == "" {
		return varz{}, errors.New("its answer is not a NATS server's report")
	}
	return report, nil
}

// monitors parses Remote.MonitorURL.
func (r Remote) monitors() ([]*url.URL, error) {
	if r.MonitorURL == "" {
		return nil, nil
	}
	var monitors []*url.URL
	for address := range strings.SplitSeq(r.MonitorURL, ",") {
		monitor, err := url.Parse(strings.TrimSpace(address))
		if err != nil || monitor.Host == "" || monitor.Scheme != "http" && monitor.Scheme != "https" {
			// The address may hold a password.
			return nil, errors.Newf("address %d of the NATS monitoring URL: want http://HOST:PORT or https://HOST:PORT", len(monitors)+1)
		}
		monitor.Path = strings.TrimSuffix(monitor.Path, "/varz")
		monitors = append(monitors, monitor)
	}
	return monitors, nil
}
