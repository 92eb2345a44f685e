package stream

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

// fallibleCluster is three servers that are not known to sync, and whose files a test can change between two runs.
type fallibleCluster struct {
	t       *testing.T
	dir     string
	routes  []*url.URL
	ports   []int // two for each server: for clients, and for the other servers
	servers []*server.Server
}

func serveFallibleCluster(t *testing.T) *fallibleCluster {
	c := &fallibleCluster{t: t, dir: t.TempDir()}
	for range 3 {
		route := freePort(t)
		c.ports = append(c.ports, freePort(t), route)
		c.routes = append(c.routes, &url.URL{Scheme: "nats", Host: onLoopback(route)})
	}
	c.start()
	t.Cleanup(c.stop)
	return c
}

func (c *fallibleCluster) start() {
	c.servers = nil
	for i := range 3 {
		name := fmt.Sprint("n", i)
		s, err := server.NewServer(&server.Options{
			ServerName: name, Host: loopback, Port: c.ports[2*i], NoSigs: true, NoLog: true,
			JetStream: true, StoreDir: filepath.Join(c.dir, name),
			Routes: c.routes, Cluster: server.ClusterOpts{Name: "test", Host: loopback, Port: c.ports[2*i+1]},
		})
		check(c.t, err)
		s.Start()
		c.servers = append(c.servers, s)
		if !s.ReadyForConnections(time.Minute) {
			c.t.Fatal("a server did not start")
		}
	}
}

func (c *fallibleCluster) stop() {
	var stopping sync.WaitGroup
	for _, s := range c.servers {
		stopping.Go(func() {
			s.Shutdown()
			s.WaitForShutdown()
		})
	}
	stopping.Wait()
}

func (c *fallibleCluster) options(name string) Options {
	var urls []string
	for i := range 3 {
		urls = append(urls, "nats://"+onLoopback(c.ports[2*i]))
	}
	options := at(strings.Join(urls, ","))
	options.Remote.Stream = name
	options.Dir = c.t.TempDir()
	return options
}

// awaitCopies waits until every server has stored a stream's messages up to a sequence number.
func (c *fallibleCluster) awaitCopies(name string, sequence uint64) {
	for _, s := range c.servers {
		eventually(c.t, func() bool {
			report, err := s.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
			check(c.t, err)
			for _, account := range report.AccountDetails {
				for _, stream := range account.Streams {
					if stream.Name == name && stream.State.LastSeq >= sequence {
						return true
					}
				}
			}
			return false
		})
	}
}

// cut cuts a stream's file on every server in the middle of a frame.
func (c *fallibleCluster) cut(name string, within eventlog.Frame, keepIndex bool) {
	paths, err := filepath.Glob(filepath.Join(c.dir, "*/jetstream/$G/streams", name, "msgs/1.blk"))
	if err != nil || len(paths) != 3 {
		c.t.Fatalf("the files are %v: %v", paths, err)
	}
	for _, path := range paths {
		check(c.t, os.Truncate(path, int64(bytes.Index(mustReadFile(c.t, path), within.Data)+10)))
		if !keepIndex {
			check(c.t, os.Remove(filepath.Join(filepath.Dir(path), "index.db")))
		}
	}
}

// markRaft returns a function that puts the streams' Raft logs back to the present, from which the servers would
// otherwise fill their files again. The servers must be stopped for both calls.
func (c *fallibleCluster) markRaft() (putBack func()) {
	kept := c.t.TempDir()
	check(c.t, os.CopyFS(kept, os.DirFS(c.dir)))
	return func() {
		groups, err := filepath.Glob(filepath.Join(c.dir, "*/jetstream/$SYS/_js_/S-*"))
		check(c.t, err)
		for _, group := range groups {
			check(c.t, os.RemoveAll(group))
			check(c.t, os.CopyFS(group, os.DirFS(strings.Replace(group, c.dir, kept, 1))))
		}
	}
}

// One power cut hits several logs in different ways, since each start of a cluster costs an election.
func TestLostTailsOnThreeServers(t *testing.T) {
	t.Parallel()
	nats := serveFallibleCluster(t)
	frames := logtest.Frames("a", origin, 9, 10)
	logs := []struct {
		name      string
		left      int
		keepIndex bool
		want      string
		options   Options
	}{
		{name: "INDEXED", left: 5, keepIndex: true, want: "goes on from event 5"},
		{name: "UNINDEXED", left: 5, want: "goes on from event 5"},
		{name: "EMPTIED", keepIndex: true, want: "no frame is left"},
	}
	write := func(options Options, frames []eventlog.Frame) {
		s := openRemembered(t, options)
		for _, f := range frames {
			check(t, s.Append(t.Context(), f))
		}
		nats.awaitCopies(s.name, s.currentHead().Frame)
		check(t, s.Close())
	}
	for i, log := range logs {
		logs[i].options = nats.options(log.name)
		write(logs[i].options, frames[:log.left])
	}
	nats.stop()
	putRaftBack := nats.markRaft()
	nats.start()
	for _, log := range logs {
		write(log.options, frames[log.left:])
	}
	nats.stop()
	putRaftBack()
	for _, log := range logs {
		nats.cut(log.name, frames[log.left], log.keepIndex)
	}
	nats.start()

	for _, log := range logs {
		t.Run(log.name, func(t *testing.T) {
			t.Parallel()
			s := openRemembered(t, log.options)
			wantLostTail(t, s, 0, log.want)
			end := logtest.Append(t, s, logtest.Frames("b", frames[log.left].Start(), 6, 10))
			other := openRemembered(t, nats.options(log.name))
			logtest.WantEvents(t, other, origin, log.left+6)
			wantLostTail(t, other, end.Seq, "")
			nats.awaitCopies(log.name, s.knownNumbering().sequence(end.Frame))
		})
	}
}
