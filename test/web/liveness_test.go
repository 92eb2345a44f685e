package web

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	natsclient "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// noElection spares a restart the wait for the lease.
const noElection = "leaderElection: {leaderElect: false}"

// watched is a scheduler with one pending pod, and a page on its log behind a proxy.
type watched struct {
	*cluster.Cluster
	berth *cluster.Berth
	ui    *cluster.Server
	url   string
}

func watch(t *testing.T, c *cluster.Cluster, natsURL string) (*watched, *browser) {
	w := &watched{Cluster: c, berth: c.StartBerth(cluster.BerthOptions{NATSURL: natsURL, Config: noElection})}
	c.Create(cluster.Node("n1", "4", "8Gi"), cluster.Pod("giant", "64", "1Gi"))
	c.WaitPending("giant", "Insufficient cpu")
	from := natsURL
	if from == "" {
		from = w.berth.DataDir
	}
	var direct string
	w.ui, direct = startUI(t, c, "--from", from, "--token-file", c.WriteFile("token", token))
	w.url = behindProxy(t, direct).url
	b := newBrowser(t)
	b.open(w.url + "/pending")
	b.focus("#token", "")
	b.press(token + "\r")
	b.isLive()
	return w, b
}

// isLive waits until the page is live, shows the pending pod, and has no notice or error left.
func (b *browser) isLive() {
	b.t.Helper()
	b.until(`document.querySelector("#follow.live") && document.querySelector("main").textContent.includes("giant") &&
		![...document.querySelectorAll(".banner, .notes, .failure, .timeline [role=alert]")].some(e => e.textContent)`)
}

// isNotLive waits for a notice, which must come with the view's age and with nothing of a library's.
func (b *browser) isNotLive(notice string) {
	b.t.Helper()
	began := time.Now()
	b.sees(".banner", notice, "was last current")
	b.t.Logf("%q came after %s", notice, time.Since(began).Round(100*time.Millisecond))
	b.sees("#follow", "Not current")
	b.until(`!/nats: |buffer|deadline|Gateway|dial /.test(document.body.innerText)`)
}

// status is what berth status says.
type status struct {
	coverage.Liveness
	Newest struct{ Sequence uint64 }
}

func (w *watched) status(t *testing.T) (s status) {
	t.Helper()
	check(t, json.Unmarshal([]byte(w.berth.Log.Run("status", "-o", "json").Stdout), &s))
	return s
}

// showsGap checks that the latest gap is shaded, and that the page and the command line tell of it in its middle.
func (w *watched) showsGap(b *browser, words string) {
	b.t.Helper()
	b.until(element(".track .gap:last-child", "") + fmt.Sprintf("?.ariaLabel.includes(%q)", words))
	b.until(`document.querySelector(".track .gap:last-child").offsetWidth > 4`)
	shade := b.box(".track .gap:last-child")
	b.click(shade.X+shade.Width/2, shade.Y+shade.Height/2)
	for _, view := range []string{"Cluster", "Pods", "Pending"} {
		b.follow("nav a", view)
		b.sees("h1", view)
		b.sees(".notes", "nothing was recording", words)
	}
	b.inspect("gap")
	if told := w.berth.Log.Run("state", "--at", b.value(parameter("at"))).Stdout; !strings.Contains(strings.Join(strings.Fields(told), " "), words) {
		b.t.Errorf("berth state does not say %q:\n%s", words, told)
	}
	b.follow("#follow", "Follow")
	b.isLive()
}

func TestThePageSaysWhatIsDown(t *testing.T) {
	w, b := watch(t, cluster.New(t), "")
	part := func(name string, test func(b *browser)) { t.Run(name, func(t *testing.T) { test(b.in(t)) }) }

	part("idle, while berth ui is frozen", func(b *browser) {
		before := w.status(b.t)
		w.ui.Signal(syscall.SIGSTOP)
		defer w.ui.Signal(syscall.SIGCONT)
		b.isNotLive("berth ui does not answer")
		b.sees("main", "giant")
		w.ui.Signal(syscall.SIGCONT)
		b.isLive()
		if after := w.status(b.t); !after.Live || after != before {
			b.t.Errorf("an idle scheduler went from %+v to %+v", before, after)
		}
	})
	part("API server frozen", func(b *browser) {
		thaw := func() { check(b.t, process.SignalTethered(w.Dir, "kube-apiserver", syscall.SIGCONT)) }
		check(b.t, process.SignalTethered(w.Dir, "kube-apiserver", syscall.SIGSTOP))
		defer thaw()
		b.isNotLive("The API server does not answer")
		b.inspect("notice")
		if got := w.status(b.t); got.Live || got.Unreachable != coverage.PartAPIServer {
			b.t.Errorf("berth status says %+v", got)
		}
		b.sees(".notes", "last heard from the API server")
		thaw()
		b.isLive()
		w.showsGap(b, "last heard from the API server")
	})
	part("scheduler killed", func(b *browser) {
		b.follow("#copy", "")
		link := b.value("location")
		b.follow("#follow", "Follow")
		w.berth.Kill()
		b.isNotLive("The scheduler does not answer")
		b.open(link)
		b.sees("main", "giant")
		b.follow("#follow", "Follow")
		w.berth.Start()
		b.isLive()
		w.showsGap(b, "the scheduler was last heard")
	})
}

func TestThePageOutlastsNATS(t *testing.T) {
	c := cluster.New(t)
	nats := c.StartNATS(3, "")
	w, b := watch(t, c, nats.URL())
	part := func(name string, test func(b *browser)) { t.Run(name, func(t *testing.T) { test(b.in(t)) }) }

	part("scheduler stopped or killed", func(b *browser) {
		check(b.t, w.berth.Stop())
		b.isNotLive("The scheduler has stopped")
		w.berth.Start()
		b.isLive()
		w.berth.Kill()
		b.isNotLive("The scheduler does not answer")
		if got := w.status(b.t); got.Live || got.Writer != coverage.WriterGone {
			b.t.Errorf("berth status says %+v", got)
		}
		w.berth.Start()
		b.isLive()
	})
	part("failover", func(b *browser) {
		nats.Servers[leaderOf(b.t, c, nats)].Kill()
		c.Create(cluster.Pod("titan", "65", "1Gi"))
		b.sees("main", "titan")
		b.isLive()
	})
	part("down", func(b *browser) {
		for _, server := range nats.Servers {
			server.Kill()
		}
		b.isNotLive("NATS, which holds the log, does not answer")
		b.sees("main", "giant")
		b.follow("nav a", "Cluster")
		b.sees(".failure", "NATS, which holds the log, does not answer")
		b.inspect("error")
		for _, server := range nats.Servers {
			server.Launch()
		}
		nats.WaitReady()
		b.sees("#heatmap", "")
		b.follow("nav a", "Pending")
		b.isLive()
	})
}

// leaderOf returns the place of the server that leads the log's stream.
func leaderOf(t *testing.T, c *cluster.Cluster, servers *cluster.NATS) (place int) {
	conn, err := natsclient.Connect(servers.URL())
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	c.Eventually(func() error {
		log, err := js.Stream(t.Context(), stream.DefaultName)
		if err != nil {
			return errors.WithStack(err)
		}
		_, err = fmt.Sscanf(log.CachedInfo().Cluster.Leader, "n%d", &place)
		return errors.WithStack(err)
	})
	return place
}
