package chaos

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// flood has the log grow by about this many megabytes, by giving a node new labels that do not compress.
func (l *load) flood(megabytes int) {
	l.t.Helper()
	const labels, editsPerMegabyte = 3000, 10
	nodes := l.cluster.Client.CoreV1().Nodes()
	for range megabytes * editsPerMegabyte {
		node, err := nodes.Get(l.t.Context(), "n0", metav1.GetOptions{})
		must(l.t, err)
		for i := range labels {
			node.Labels[fmt.Sprint("l", i)] = rand.Text() + rand.Text()
		}
		_, err = nodes.Update(l.t.Context(), node, metav1.UpdateOptions{FieldManager: "flooder"})
		must(l.t, err)
	}
}

// withArchive puts what retention has archived before what the log still holds.
func withArchive(t *testing.T, archive, url string) eventlog.Log {
	paths, err := filepath.Glob(filepath.Join(archive, "*.bundle"))
	must(t, err)
	frames := map[uint64]eventlog.Frame{}
	collect := func(log eventlog.Log) {
		bounds, err := log.Bounds(t.Context())
		must(t, err)
		for f, err := range log.Frames(t.Context(), bounds.First, bounds.Last) {
			must(t, err)
			frames[f.Index] = f
		}
	}
	for _, path := range paths {
		part, err := bundle.Open(path)
		must(t, err)
		collect(part)
		must(t, part.Close())
	}
	live, err := stream.ReadRemote(t.Context(), stream.Remote{URL: url})
	must(t, err)
	collect(live)
	must(t, live.Close())

	whole := &eventlog.Memory{}
	for index := range uint64(len(frames)) {
		f, ok := frames[index+1]
		if !ok {
			t.Fatalf("frame %d is neither in the log nor in the archive", index+1)
		}
		must(t, whole.Append(t.Context(), f))
	}
	return whole
}

func metric(t *testing.T, b *cluster.Berth, name string) string {
	t.Helper()
	metrics, err := get(t, b, "/metrics")
	must(t, err)
	return regexp.MustCompile(`(?m)^` + name + `[ {].*`).FindString(metrics)
}

// Each round writes more than a server may store, faster than retention looks.
func TestAFullNATS(t *testing.T) {
	c := cluster.New(t)
	servers, archive := c.StartNATSWith(3, "sync_interval: always, max_file_store: 8MB", ""), c.TempDir()
	b := c.StartBerth(cluster.BerthOptions{NATSURL: servers.URL(), Args: []string{"--archive-dir", archive}})
	l := startLoad(t, c)
	for range rounds(1, 10) {
		l.lap()
		l.flood(10)
		l.lap()
	}
	b.WaitOutput("kind Node, field manager flooder")
	if heaviest := metric(t, b, "berth_log_heaviest_writer_ratio"); !regexp.MustCompile(`kind="\w`).MatchString(heaviest) {
		t.Errorf("the heaviest writer is %q", heaviest)
	}
	l.settle()
	must(t, b.Stop())
	l.compare(withArchive(t, archive, servers.URL()))
}

// A stream with no limit fills the account that it shares with the log.
func TestANoisyNeighbour(t *testing.T) {
	c := cluster.New(t)
	servers := c.StartNATS(3, "accounts {SHARED {jetstream {max_file: 60MB}, users: [{user: anyone}]}}\nno_auth_user: anyone")
	b := c.StartBerth(cluster.BerthOptions{NATSURL: servers.URL()})
	l := startLoad(t, c)
	conn, err := nats.Connect(servers.URL())
	must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(t, err)
	neighbour, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "NEIGHBOUR", Replicas: 3})
	must(t, err)

	l.flood(2)
	for range rounds(1, 10) {
		l.lap()
		c.Eventually(func() error {
			for _, size := range []int{500_000, 10_000} {
				for refusal := error(nil); refusal == nil; {
					_, refusal = js.Publish(t.Context(), "NEIGHBOUR", make([]byte, size))
				}
			}
			if _, err := get(t, b, "/readyz"); err == nil {
				return errors.New("the log still takes frames")
			}
			return nil
		})
		time.Sleep(6 * time.Second) // the burst outlasts the time between two passes of retention
		must(t, neighbour.Purge(t.Context()))
	}
	l.lap()

	// The log grows on, past what it held at the refusal, and the audit still finds its first frame.
	l.flood(2)
	c.Eventually(func() error {
		var size float64
		_, err := fmt.Sscanf(metric(t, b, "berth_log_size_bytes"), "berth_log_size_bytes %g", &size)
		if err != nil || size < 3e6 {
			return errors.Newf("the log holds %.0f bytes: %v", size, err)
		}
		return nil
	})
	l.audit(b.Log)
}

// keepFiles kills the servers, and returns a function that kills them again and puts their present files back.
// That is what a power cut leaves of writes that were never synced.
func keepFiles(t *testing.T, c *cluster.Cluster, servers *cluster.NATS) (cutPower func()) {
	kept := c.TempDir()
	whileDown := func(change func(store, copied string)) {
		for _, server := range servers.Servers {
			server.Kill()
		}
		for i, server := range servers.Servers {
			change(servers.StoreDirs[i], filepath.Join(kept, fmt.Sprint(i)))
			server.Launch()
		}
	}
	whileDown(func(store, copied string) { must(t, os.CopyFS(copied, os.DirFS(store))) })
	return func() {
		whileDown(func(store, copied string) {
			must(t, os.RemoveAll(store))
			must(t, os.Rename(copied, store))
		})
	}
}

// In odd rounds the replicas run on through the cut, and in even ones it takes them too.
func TestNATSLosesWhatItDidNotSync(t *testing.T) {
	c := cluster.New(t)
	p := startPairOn(t, c, c.StartNATSWith(rounds(1, 3), "sync_interval: 2m", ""))
	cuts := rounds(2, 6)
	for round := 1; round <= cuts; round++ {
		p.lap()
		cutPower := keepFiles(t, c, p.nats)
		p.lap()
		if round%2 == 1 {
			cutPower()
			continue
		}
		for _, b := range p.replicas {
			b.Kill()
		}
		cutPower()
		for _, b := range p.replicas {
			b.Start()
		}
	}
	p.lap()
	p.roles()
	p.settle()
	p.wantBreaks(cuts)

	refused := c.NewBerth(cluster.BerthOptions{NATSURL: p.nats.URL(), Args: []string{"--nats-monitor-url", p.nats.MonitorURL()}})
	refused.Launch()
	if status := refused.WaitExit(); status != 2 || !strings.Contains(refused.Output(), "--nats-allow-unsynced") {
		t.Errorf("a replica that can tell ended with status %d:\n%s", status, refused.Output())
	}
}

func TestNATSLosesEveryFrame(t *testing.T) {
	c := cluster.New(t)
	p := startPairOn(t, c, c.StartNATSWith(1, "sync_interval: 2m", ""))
	p.lap()
	// After a clean stop the server has an index, by which it goes on counting the frames that it has lost.
	must(t, p.nats.Servers[0].Stop())
	files, err := filepath.Glob(filepath.Join(p.nats.StoreDirs[0], "jetstream/*/streams", stream.DefaultName, "msgs/*.blk"))
	must(t, err)
	for _, file := range files {
		must(t, os.Truncate(file, 0))
	}
	p.nats.Servers[0].Launch()
	p.lap()
	p.roles()
	p.settle()
	p.wantBreaks(1)
}

// wantBreaks fails unless the log verifies against the cluster, and marks one break for each power cut.
func (p *pair) wantBreaks(cuts int) {
	t := p.t
	t.Helper()
	log := p.replicas[0].Log
	var verified struct {
		OK     bool
		Breaks []string
	}
	must(t, json.Unmarshal([]byte(log.Run("verify", "--cluster", "--kubeconfig", p.cluster.Kubeconfig, "-o", "json").Stdout), &verified))
	if !verified.OK || len(verified.Breaks) != cuts {
		t.Errorf("after %d cuts, verify says %+v", cuts, verified)
	}
	if epochs := log.Run("log", "--type", "Epoch").Stdout; strings.Count(epochs, "NATS lost the end of the log") != cuts {
		t.Errorf("after %d cuts, the log shows:\n%s", cuts, epochs)
	}
}
