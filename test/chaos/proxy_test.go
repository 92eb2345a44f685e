package chaos

import (
	"net/url"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// line is a proxy between Berth and one of the test's servers.
type line struct {
	*toxiproxy.Proxy
	t *testing.T
}

func newLine(t *testing.T, listen, upstream string) *line {
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "line", listen, upstream)
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return &line{proxy, t}
}

// cuts are the ways for a line to fail. Each returns its repair.
func (l *line) cuts() []func() (repair func()) {
	return []func() func(){l.refuse, func() func() { return l.swallow("downstream") }, func() func() { return l.swallow("upstream") }}
}

func (l *line) refuse() (repair func()) {
	l.Stop()
	return func() { must(l.t, l.Start()) }
}

// swallow drops one direction in silence. Downstream, writes land and nobody hears that they did.
func (l *line) swallow(direction string) (repair func()) {
	_, err := l.Toxics.AddToxicJson(strings.NewReader(`{"name": "void", "type": "timeout", "stream": "` + direction + `"}`))
	must(l.t, err)
	return func() { must(l.t, l.Toxics.RemoveToxic(l.t.Context(), "void")) }
}

func TestTheLogAndTheAPIServerCutOff(t *testing.T) {
	c := cluster.New(t)
	nats := c.StartNATS(1, "")
	api, err := url.Parse(c.Config.Host)
	must(t, err)
	toLog, toAPI := newLine(t, c.FreeAddr(), nats.Addrs[0]), newLine(t, c.FreeAddr(), api.Host)
	identity, err := c.Via(toAPI.Listen)
	must(t, err)
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{NATSURL: "nats://" + toLog.Listen, Kubeconfig: identity.Kubeconfig})
	b.Log.From = nats.URL()

	// The longer outages outlast the timeouts of the requests that they catch.
	outages := []time.Duration{time.Second, 7 * time.Second, 35 * time.Second}
	for _, outage := range outages[:rounds(1, len(outages))] {
		for _, cut := range append(toLog.cuts(), toAPI.cuts()...) {
			l.lap()
			repair := cut()
			before := l.bound.Load()
			time.Sleep(outage)
			// Only what was acknowledged, or sent, before the cut can land during it.
			if landed := l.bound.Load() - before; landed > 2*backlog {
				t.Errorf("%d pods were bound during an outage", landed)
			}
			repair()
		}
	}
	l.lap()
	l.audit(b.Log)
	must(t, b.Stop())
}
