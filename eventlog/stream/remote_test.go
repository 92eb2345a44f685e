package stream

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

const loopback = "127.0.0.1"

func serve(t *testing.T, options *server.Options) *server.Server {
	t.Helper()
	options.Host, options.JetStream, options.SyncAlways, options.NoSigs, options.NoLog = loopback, true, true, true, true
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if options.StoreDir == "" {
		options.StoreDir = t.TempDir()
	}
	s, err := server.NewServer(options)
	check(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

// freePort stays below the kernel's ephemeral range, from which any connection could take the
// port before its server does, and below the ports of the cluster tests, which may be running.
func freePort(t *testing.T) int {
	for port := portsUsed.Add(1); port < 2000; port = portsUsed.Add(1) {
		if listener, err := net.Listen("tcp", fmt.Sprint(loopback, ":", 10000+port)); err == nil {
			check(t, listener.Close())
			return 10000 + int(port)
		}
	}
	t.Fatal("found no free port")
	return 0
}

var portsUsed atomic.Int32

// serveCluster starts three servers. A maxStore of 0 leaves their limit to the disk.
func serveCluster(t *testing.T, maxStore int64) (servers []*server.Server, urls string) {
	ports := []int{freePort(t), freePort(t), freePort(t)}
	var routes []*url.URL
	for _, port := range ports {
		routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint(loopback, ":", port)})
	}
	for i, port := range ports {
		s := serve(t, &server.Options{
			ServerName: fmt.Sprint("n", i), JetStreamMaxStore: maxStore,
			Routes: routes, Cluster: server.ClusterOpts{Name: "test", Host: loopback, Port: port},
		})
		servers, urls = append(servers, s), urls+","+s.ClientURL()
	}
	return servers, urls[1:]
}

func at(url string) Options { return Options{Remote: Remote{URL: url}, Logger: quiet} }

// race has two writers go for each place, and returns the end of the log.
func race(t *testing.T, a, b *Stream, end eventlog.Position, rounds int) eventlog.Position {
	t.Helper()
	for range rounds {
		frames := [2][]eventlog.Frame{logtest.Frames("a", end, 2, 10), logtest.Frames("b", end, 2, 10)}
		var errs [2]error
		var wg sync.WaitGroup
		for i, s := range []*Stream{a, b} {
			wg.Go(func() { errs[i] = s.Append(t.Context(), frames[i][0]) })
		}
		wg.Wait()
		loser, stream := 1, b
		if errs[0] != nil {
			loser, stream = 0, a
		}
		if errs[1-loser] != nil || !errors.Is(errs[loser], eventlog.ErrFenced) {
			t.Fatalf("want one winner and one fenced, got %v", errs)
		}
		// The loser's next frame has the sequence number that the server expects.
		if err := stream.Append(t.Context(), frames[loser][1]); !errors.Is(err, eventlog.ErrFenced) {
			t.Fatalf("a frame that follows a lost one: %v", err)
		}
		end = frames[1-loser][0].End()
	}
	return end
}

func TestFencing(t *testing.T) {
	t.Parallel()
	options := at(serve(t, &server.Options{}).ClientURL())
	a, b := mustOpen(t, options), mustOpen(t, options)
	end := race(t, a, b, origin, 30)
	if other := mustOpen(t, Options{Dir: t.TempDir()}); a.ID() != b.ID() || a.ID() == other.ID() {
		t.Errorf("two share %s and %s, and another has %s", a.ID(), b.ID(), other.ID())
	}
	logtest.WantEvents(t, b, origin, 30)

	// A writer that slept through retention is fenced too.
	late := logtest.Frames("b", end, 1, 10)[0]
	logtest.Append(t, a, logtest.Frames("a", end, 5, 10))
	check(t, a.Purge(t.Context(), 34))
	if err := b.Append(t.Context(), late); !errors.Is(err, eventlog.ErrFenced) {
		t.Errorf("a frame in a purged place: %v", err)
	}

	message, err := a.stream.GetMsg(t.Context(), 35)
	if check(t, err); len(message.Header) != 1 || message.Header.Get(jetstream.ExpectedLastSeqHeader) != "34" {
		t.Errorf("a frame may carry the expected sequence and no other header, least of all a message id: %v", message.Header)
	}
}

// relay stands before a server, and has edit change what passes in either direction. If edit returns false, the connection drops.
func relay(t *testing.T, to net.Addr, edit func(data []byte) bool) string {
	listener, err := net.Listen("tcp", loopback+":0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	pass := func(from, to net.Conn) {
		defer func() { _, _ = from.Close(), to.Close() }()
		for buf := make([]byte, 64<<10); ; {
			n, err := from.Read(buf)
			if err != nil || !edit(buf[:n]) {
				return
			}
			_, _ = to.Write(buf[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", to.String()); err == nil {
				go pass(client, upstream)
				go pass(upstream, client)
			}
		}
	}()
	return "nats://" + listener.Addr().String()
}

// lossy drops the connection in place of an ack while lose is positive.
func lossy(t *testing.T, to net.Addr, lose *atomic.Int32) string {
	return relay(t, to, func(data []byte) bool {
		return !bytes.Contains(data, []byte(`{"stream":"BERTH","seq":`)) || lose.Add(-1) < 0
	})
}

type messages struct{ said sync.Map }

func (*messages) Enabled(context.Context, slog.Level) bool { return true }
func (m *messages) WithAttrs([]slog.Attr) slog.Handler     { return m }
func (m *messages) WithGroup(string) slog.Handler          { return m }

func (m *messages) Handle(_ context.Context, r slog.Record) error {
	m.said.Store(r.Message, true)
	return nil
}

func (m *messages) has(message string) bool {
	_, ok := m.said.Load(message)
	return ok
}

func TestLostAck(t *testing.T) {
	t.Parallel()
	var lose atomic.Int32
	var log messages
	options := at(lossy(t, serve(t, &server.Options{}).Addr(), &lose))
	options.Logger = slog.New(&log)
	s := mustOpen(t, options)
	lose.Store(1)
	logtest.Append(t, s, logtest.Frames("a", origin, 3, 10))
	if !log.has("waiting for the log") || !log.has("the log is back") {
		t.Error("no ack was lost, or the writer did not say so")
	}
	logtest.WantEvents(t, s, origin, 3)
}

func TestWaitsForTheServer(t *testing.T) {
	t.Parallel()
	port, dir := freePort(t), t.TempDir()
	var log messages
	options := Options{Remote: Remote{URL: fmt.Sprint("nats://", loopback, ":", port)}, Logger: slog.New(&log)}
	var s *Stream
	done := make(chan error)
	go func() {
		var err error
		s, err = Open(t.Context(), options)
		done <- err
	}()
	eventually(t, func() bool { return log.has("waiting for the log") })
	nats := serve(t, &server.Options{Port: port, StoreDir: dir})
	check(t, <-done)
	defer func() { check(t, s.Close()) }()

	nats.Shutdown()
	nats.WaitForShutdown()
	frames := logtest.Frames("a", origin, 2, 10)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := s.Append(brief, frames[0]); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("appending with no server: %v", err)
	}
	eventually(t, func() bool { return s.Ready() != nil })
	go func() { done <- s.Append(t.Context(), frames[0]) }()
	serve(t, &server.Options{Port: port, StoreDir: dir})
	check(t, <-done)
	logtest.Append(t, s, frames[1:])
	logtest.WantEvents(t, s, origin, 2)
}

func TestClusterRidesOutTheLossOfItsLeader(t *testing.T) {
	t.Parallel()
	servers, urls := serveCluster(t, 0)
	a, b := mustOpen(t, at(urls)), mustOpen(t, at(urls))
	end := race(t, a, b, origin, 10)
	check(t, a.PutBlob(t.Context(), "blob", make([]byte, 300_000)))
	stream, err := a.lookUp(t.Context())
	if check(t, err); stream.CachedInfo().Config.Replicas != 3 {
		t.Fatalf("%d replicas", stream.CachedInfo().Config.Replicas)
	}

	frames := logtest.Frames("a", end, 300, 100)
	logtest.Append(t, a, frames[:100])
	var wg sync.WaitGroup
	for _, s := range servers {
		if s.Name() == stream.CachedInfo().Cluster.Leader {
			wg.Go(s.Shutdown)
		}
	}
	logtest.Append(t, a, frames[100:])
	wg.Wait()

	eventually(t, func() bool {
		events, err := logtest.Read(t, b, origin)
		if err != nil && !Unavailable(err) || err == nil && len(events) != 310 {
			t.Fatalf("%d events: %v", len(events), err)
		}
		blob, blobErr := b.Blob(t.Context(), "blob")
		return err == nil && blobErr == nil && len(blob) == 300_000
	})
}

func administer(t *testing.T, url string) jetstream.JetStream {
	conn, err := nats.Connect(url)
	check(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	check(t, err)
	return js
}

func TestSharedHeadRevealsALostTail(t *testing.T) {
	t.Parallel()
	url := serve(t, &server.Options{}).ClientURL()
	local := at(url)
	local.Dir = t.TempDir()
	s := mustOpen(t, local)
	frames := logtest.Frames("a", origin, 5, 10)
	logtest.Append(t, s, frames)
	check(t, s.Close())

	js := administer(t, url)
	check(t, js.DeleteStream(t.Context(), DefaultName))
	_, err := Open(t.Context(), at(url))
	logtest.WantDamage(t, err, 0)

	_, err = js.CreateStream(t.Context(), settings(DefaultName, 1))
	check(t, err)
	for _, f := range frames[:3] {
		_, err := js.Publish(t.Context(), subjectOf(DefaultName), f.Data)
		check(t, err)
	}
	_, err = Open(t.Context(), at(url))
	logtest.WantDamage(t, err, 4)
	r, err := ReadRemote(t.Context(), Remote{URL: url})
	check(t, err)
	_, err = logtest.Read(t, r, origin)
	logtest.WantDamage(t, errors.CombineErrors(err, r.Close()), 4)

	// A replica's own record serves when the bucket is lost too, until a new generation voids it.
	check(t, js.DeleteKeyValue(t.Context(), headBucket(DefaultName)))
	_, err = Open(t.Context(), local)
	logtest.WantDamage(t, err, 4)
	if _, err = Replace(t.Context(), at(url), Origin{Break: "why"}); !errors.Is(err, ErrOccupied) {
		t.Fatalf("replacing a stream that has frames: %v", err)
	}
	local.Remote.Stream = "NEXT"
	s, err = Replace(t.Context(), Options{Remote: local.Remote, Logger: quiet}, Origin{Break: "why"})
	check(t, err)
	check(t, s.Close())
	if s = mustOpen(t, local); s.Break(origin) != "why" {
		t.Errorf("the break is %q", s.Break(origin))
	}
}

func TestForeignChangesToARunningStream(t *testing.T) {
	t.Parallel()
	url := serve(t, &server.Options{}).ClientURL()
	s := mustOpen(t, at(url))
	logtest.Append(t, s, logtest.Frames("a", origin, 300, 10))
	// Dropping the oldest frames is the one loss that a stream with these settings lets a client cause.
	check(t, s.stream.Purge(t.Context(), jetstream.WithPurgeSequence(10)))
	if _, err := logtest.Read(t, s, origin); !errors.Is(err, eventlog.ErrPurged) {
		t.Errorf("reading from before the start: %v", err)
	}
	_, err := administer(t, url).Publish(t.Context(), subjectOf(DefaultName), []byte("not a frame"))
	check(t, err)
	first, err := s.Frame(t.Context(), 10)
	check(t, err)
	_, err = logtest.Read(t, s, first.Start())
	logtest.WantDamage(t, err, 301)
}

func TestFlippedByteOnAnExternalServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	nats := serve(t, &server.Options{StoreDir: dir})
	s := mustOpen(t, at(nats.ClientURL()))
	frames := logtest.Frames("a", origin, 300, 10)
	logtest.Append(t, s, frames)
	check(t, s.Close())
	nats.Shutdown()
	nats.WaitForShutdown()

	path := filepath.Join(dir, "jetstream/$G/streams/BERTH/msgs/1.blk")
	data, err := os.ReadFile(path)
	check(t, err)
	data[bytes.Index(data, frames[149].Data)+10] ^= 1
	check(t, os.WriteFile(path, data, 0o600))

	r, err := ReadRemote(t.Context(), Remote{URL: serve(t, &server.Options{StoreDir: dir}).ClientURL()})
	check(t, err)
	_, err = logtest.Read(t, r, origin)
	logtest.WantDamage(t, errors.CombineErrors(err, r.Close()), 150)
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	t.Parallel()
	url := serve(t, &server.Options{}).ClientURL()
	js := administer(t, url)
	for want, change := range map[string]func(*jetstream.StreamConfig){
		"age":      func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"discard":  func(c *jetstream.StreamConfig) { c.Discard = jetstream.DiscardOld },
		"file":     func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"direct":   func(c *jetstream.StreamConfig) { c.AllowDirect = true },
		"persist":  func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"messages": func(c *jetstream.StreamConfig) { c.MaxMsgs = 10 },
	} {
		config := settings(strings.ToUpper(want), 1)
		change(&config)
		_, err := js.CreateStream(t.Context(), config)
		check(t, err)
		_, err = Open(t.Context(), Options{Remote: Remote{URL: url, Stream: config.Name}, Logger: quiet})
		wantError(t, err, want)
	}
	_, err := Open(t.Context(), at(serve(t, &server.Options{MaxPayload: 64 << 10}).ClientURL()))
	wantError(t, err, "max_payload")
	wantError(t, checkServer("2.9.25", 1<<20), "needs 2.11.0")
}

func TestObjectBlobs(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, at(serve(t, &server.Options{}).ClientURL()))
	logtest.Append(t, s, logtest.Frames("a", origin, 3, 10))
	for _, name := range []string{"b", "a", "gone"} {
		check(t, s.PutBlob(t.Context(), name, []byte(name)))
	}
	check(t, errors.Join(s.DeleteBlob(t.Context(), "gone"), s.DeleteBlob(t.Context(), "never"), s.Purge(t.Context(), 2)))
	if blobs, err := s.Blobs(t.Context()); err != nil || fmt.Sprint(blobs) != "[{a 1} {b 1}]" {
		t.Errorf("%v, %v", blobs, err)
	}
	if all, err := s.blobStore.(objectBlobs).store.List(t.Context(), jetstream.ListObjectsShowDeleted()); err != nil || len(all) != 2 {
		t.Errorf("%d objects and markers: %v", len(all), err)
	}
	if _, err := s.Blob(t.Context(), "gone"); !errors.Is(err, eventlog.ErrNoBlob) {
		t.Errorf("a deleted blob: %v", err)
	}
	if data, err := s.Blob(t.Context(), "a"); err != nil || string(data) != "a" {
		t.Errorf("%q, %v", data, err)
	}
}

func TestReplicasStartAtOnce(t *testing.T) {
	t.Parallel()
	url := serve(t, &server.Options{}).ClientURL()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			s, err := Open(t.Context(), at(url))
			if err == nil {
				err = s.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

// A server that is told to hold a stream says "not found" until it has made its copy, even if the stream has a leader elsewhere.
func TestOneFalseNotFoundStopsNoStart(t *testing.T) {
	t.Parallel()
	nats := serve(t, &server.Options{})
	var untilDenial atomic.Int32
	url := relay(t, nats.Addr(), func(data []byte) bool {
		if _, name, asked := bytes.Cut(data, []byte("$JS.API.STREAM.INFO.")); asked && untilDenial.Add(-1) == 0 {
			name[0] = 'x'
		}
		return true
	})
	used := mustOpen(t, Options{Remote: Remote{URL: url, Stream: "USED"}, Logger: quiet})
	logtest.Append(t, used, logtest.Frames("a", origin, 2, 10))
	check(t, used.Close())

	for _, existing := range []string{"", "USED"} {
		for nth := int32(1); ; nth++ {
			untilDenial.Store(nth)
			s, err := Open(t.Context(), Options{Remote: Remote{URL: url, Stream: cmp.Or(existing, fmt.Sprint("NEW", nth))}, Logger: quiet})
			if err != nil {
				t.Errorf("stream %q, with look-up %d denied: %v", existing, nth, err)
				continue
			}
			check(t, s.Close())
			if untilDenial.Load() > 0 {
				if nth < 4 {
					t.Errorf("only %d look-ups passed the relay", nth-1)
				}
				break
			}
		}
	}
}

func TestReplaceKnowsItsOwnStreamAfterADenial(t *testing.T) {
	t.Parallel()
	nats := serve(t, &server.Options{})
	var created, denied atomic.Bool
	url := relay(t, nats.Addr(), func(data []byte) bool {
		if bytes.Contains(data, []byte("$JS.API.STREAM.CREATE."+DefaultName)) {
			created.Store(true)
		}
		// At first nobody answers a write of the head, so opening starts over.
		if _, key, put := bytes.Cut(data, []byte("PUB $KV.")); put && !denied.Load() {
			key[0] = 'x'
		}
		if i := bytes.Index(data, []byte("STREAM.INFO."+DefaultName+" ")); i >= 0 && created.Load() && !denied.Swap(true) {
			data[i+len("STREAM.INFO.")] = 'x'
		}
		return true
	})
	s, err := Replace(t.Context(), at(url), Origin{Break: "why"})
	if check(t, err); !denied.Load() {
		t.Error("opening did not start over")
	}
	check(t, s.Close())
}

func TestReplaceKeepsWhatIsLeftOfALog(t *testing.T) {
	t.Parallel()
	url := serve(t, &server.Options{}).ClientURL()
	js := administer(t, url)
	for name, leave := range map[string]func(*Stream) error{
		"PURGED": func(s *Stream) error {
			logtest.Append(t, s, logtest.Frames("a", origin, 2, 10))
			return errors.Join(s.stream.Purge(t.Context()), js.DeleteKeyValue(t.Context(), headBucket(s.name)))
		},
		"HEAD": func(s *Stream) error {
			logtest.Append(t, s, logtest.Frames("a", origin, 2, 10))
			return js.DeleteStream(t.Context(), s.name)
		},
		"SNAPSHOT": func(s *Stream) error {
			return errors.Join(s.PutBlob(t.Context(), "a", []byte("a")), js.DeleteStream(t.Context(), s.name))
		},
		"UNUSED": func(*Stream) error { return nil },
	} {
		options := Options{Remote: Remote{URL: url, Stream: name}, Logger: quiet}
		s := mustOpen(t, options)
		check(t, errors.Join(leave(s), s.Close()))
		s, err := Replace(t.Context(), options, Origin{Break: "why"})
		if name == "UNUSED" {
			check(t, err)
			check(t, s.Close())
		} else if !errors.Is(err, ErrOccupied) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// behind lists objects as a replica does that lacks the newest.
type behind struct{ jetstream.ObjectStore }

func (b behind) List(ctx context.Context, options ...jetstream.ListObjectsOpt) ([]*jetstream.ObjectInfo, error) {
	objects, err := b.ObjectStore.List(ctx, options...)
	return objects[:max(len(objects)-1, 0)], err
}

func TestALaggingObjectStoreIsNotBelieved(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, at(serve(t, &server.Options{}).ClientURL()))
	check(t, s.PutBlob(t.Context(), "a", []byte("a")))
	blobs := s.blobStore.(objectBlobs)
	stream, err := s.js.Stream(t.Context(), objectStream(blobs.bucket))
	if check(t, err); stream.CachedInfo().Config.AllowDirect {
		t.Error("any replica may answer a get")
	}
	blobs.store = behind{blobs.store}
	if listed, err := blobs.Blobs(t.Context()); !Unavailable(err) {
		t.Errorf("listed %v: %v", listed, err)
	}
	if err := blobs.sweep(t.Context()); !Unavailable(err) {
		t.Errorf("sweeping: %v", err)
	}
}

func TestAReaderWaitsOutAnElection(t *testing.T) {
	t.Parallel()
	servers, urls := serveCluster(t, 0)
	s := mustOpen(t, at(urls))
	logtest.Append(t, s, logtest.Frames("a", origin, 3, 10))
	check(t, s.PutBlob(t.Context(), "blob", make([]byte, 300_000)))
	opened, err := ReadRemote(t.Context(), Remote{URL: urls})
	check(t, err)
	defer func() { check(t, opened.Close()) }()

	// With two servers down there is no leader, until one of them is back.
	store := filepath.Dir(servers[0].StoreDir())
	route := servers[2].ClusterAddr().String()
	for _, down := range servers[:2] {
		down.Shutdown()
		down.WaitForShutdown()
	}
	eventually(t, func() bool {
		_, err := s.Bounds(t.Context())
		return Unavailable(err)
	})
	read := func(r Reader) error {
		events, err := logtest.Read(t, r, origin)
		blobs, listErr := r.Blobs(t.Context())
		blob, blobErr := r.Blob(t.Context(), "blob")
		if len(events) != 3 || len(blobs) != 1 || len(blob) != 300_000 {
			err = errors.Join(err, errors.Newf("read %d events, %d blobs and %d bytes", len(events), len(blobs), len(blob)))
		}
		return errors.Join(err, listErr, blobErr)
	}
	results := make(chan error, 2)
	go func() { results <- read(opened) }()
	go func() {
		late, err := ReadRemote(t.Context(), Remote{URL: urls})
		if err == nil {
			err = errors.Join(read(late), late.Close())
		}
		results <- err
	}()
	serve(t, &server.Options{
		ServerName: "n0", StoreDir: store,
		Routes: server.RoutesFromStr("nats://" + route), Cluster: server.ClusterOpts{Name: "test", Host: loopback, Port: freePort(t)},
	})
	check(t, errors.Join(<-results, <-results))
}
