package stream

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
	"github.com/berth-scheduler/berth/eventlog/sleep"
)

// fallible is a server that can be put back to an earlier state of its files, as a power cut does to one that does not sync.
type fallible struct {
	t             *testing.T
	sync          string
	port, monitor int
	dir           string
	server        *server.Server
}

// serveFallible takes the value of sync_interval. The user "importer" may ask the system account, and "plain" may not.
func serveFallible(t *testing.T, sync string) *fallible {
	f := &fallible{t: t, sync: sync, port: freePort(t), monitor: freePort(t), dir: t.TempDir()}
	f.start()
	t.Cleanup(f.stop)
	return f
}

func (f *fallible) start() {
	options, err := server.ProcessConfigFile(saved(f.t, fmt.Appendf(nil, `
		listen: "%[1]s:%[2]d"
		http: "%[1]s:%[3]d"
		jetstream {store_dir: %[4]q, sync_interval: %[5]q}
		system_account: SYS
		accounts {
			SYS {exports: [{service: %[6]q, response_type: stream}]}
			A {jetstream: enabled, users: [{user: plain, password: p}]}
			B {jetstream: enabled, users: [{user: importer, password: p}], imports: [{service: {account: SYS, subject: %[6]q}}]}
		}`, loopback, f.port, f.monitor, f.dir, f.sync, varzSubject)))
	check(f.t, err)
	options.NoSigs, options.NoLog = true, true
	f.server, err = server.NewServer(options)
	check(f.t, err)
	f.server.Start()
	if !f.server.ReadyForConnections(time.Minute) {
		f.t.Fatal("the server did not start")
	}
}

func (f *fallible) stop() {
	f.server.Shutdown()
	f.server.WaitForShutdown()
}

func (f *fallible) options(user string) Options {
	options := at("nats://" + user + ":p@" + onLoopback(f.port))
	options.Dir = f.t.TempDir()
	return options
}

func (f *fallible) monitorURL() string { return "http://" + onLoopback(f.monitor) }

func onLoopback(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// mark returns a function that puts the log's stream back to the present. The head bucket keeps what it gets meanwhile.
func (f *fallible) mark() (cutPower func()) {
	stream, kept := filepath.Join(f.dir, "jetstream/A/streams", DefaultName), f.t.TempDir()
	f.stop()
	check(f.t, os.CopyFS(kept, os.DirFS(stream)))
	f.start()
	return func() {
		f.stop()
		check(f.t, os.RemoveAll(stream))
		check(f.t, os.CopyFS(stream, os.DirFS(kept)))
		f.start()
	}
}

// openRemembered opens a log as a scheduler does.
func openRemembered(t *testing.T, options Options) *Stream {
	t.Helper()
	s := mustOpen(t, options)
	check(t, s.Remember())
	return s
}

func wantLostTail(t *testing.T, s *Stream, lastEpoch uint64, want string) {
	t.Helper()
	text, err := s.LostTail(t.Context(), lastEpoch)
	if err != nil || !strings.Contains(text, want) || want == "" && text != "" {
		t.Errorf("the break is %q, want %q: %v", text, want, err)
	}
}

func TestAServerThatIsKnownNotToSyncIsRefused(t *testing.T) {
	t.Parallel()
	nats := serveFallible(t, "2m")
	monitored := nats.options("plain")
	monitored.Remote.MonitorURL = "http://" + onLoopback(freePort(t)) + "," + nats.monitorURL() // the first is down
	for _, options := range []Options{monitored, nats.options("importer")} {
		_, err := Open(t.Context(), options)
		wantError(t, err, "before it syncs")
		if !strings.Contains(errors.FlattenHints(err), "--nats-allow-unsynced") {
			t.Errorf("the hints are %q", errors.FlattenHints(err))
		}
		options.Remote.AllowUnsynced = true
		mustOpen(t, options)
	}
	mustOpen(t, nats.options("plain")) // which cannot tell
	mustOpen(t, serveFallible(t, "always").options("importer"))

	mistyped := nats.options("plain")
	mistyped.Remote.MonitorURL = "nats:8222"
	_, err := Open(t.Context(), mistyped)
	wantError(t, err, "want http://HOST:PORT")
}

func TestATailThatWasLostBeforeAStartIsMarked(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"the last writer", "a new replica"} {
		nats := serveFallible(t, "2m")
		writer := nats.options("plain")
		s := openRemembered(t, writer)
		frames := logtest.Frames("a", origin, 9, 10)
		end := logtest.Append(t, s, frames[:5])
		cutPower := nats.mark()
		logtest.Append(t, s, frames[5:])
		check(t, s.Close())
		cutPower()

		order := []Options{writer, nats.options("plain")}
		if first == "a new replica" {
			order[0], order[1] = order[1], order[0]
		}
		s = openRemembered(t, order[0])
		wantLostTail(t, s, 1, "had reached event 9")
		logtest.Append(t, s, logtest.Frames("b", end, 6, 10))
		// The other finds its own head's place taken, by a later generation.
		other := openRemembered(t, order[1])
		logtest.WantEvents(t, other, origin, 11)
		wantLostTail(t, other, 6, "")
	}
}

func TestATailThatIsLostUnderAWriterIsMarked(t *testing.T) {
	t.Parallel()
	nats := serveFallible(t, "2m")
	s, standby := openRemembered(t, nats.options("plain")), openRemembered(t, nats.options("plain"))
	frames := logtest.Frames("a", origin, 10, 10)
	end := logtest.Append(t, s, frames[:5])
	cutPower := nats.mark()
	logtest.Append(t, s, frames[5:9])
	cutPower()

	cause := s.Append(t.Context(), frames[9])
	logtest.WantDamage(t, cause, 6)
	for _, replica := range []*Stream{s, standby} {
		if again, err := replica.Recover(t.Context(), cause); err != nil || !again {
			t.Fatalf("recovered %v: %v", again, err)
		}
		wantLostTail(t, replica, 1, "goes on from event 5")
	}
	logtest.Append(t, s, logtest.Frames("b", end, 2, 10))
	logtest.WantEvents(t, standby, origin, 7)
	if again, err := standby.Recover(t.Context(), eventlog.Damaged(3, "the chain is broken")); err != nil || again {
		t.Errorf("recovered %v from other damage: %v", again, err)
	}
}

func TestOnlyWhatAPowerCutExplainsIsRecovered(t *testing.T) {
	t.Parallel()
	frames := logtest.Frames("a", origin, 9, 10)
	// shorten leaves a log of five frames, and the heads at nine.
	shorten := func(t *testing.T, nats *fallible, options Options) {
		s := openRemembered(t, options)
		logtest.Append(t, s, frames[:5])
		cutPower := nats.mark()
		logtest.Append(t, s, frames[5:])
		check(t, s.Close())
		cutPower()
	}
	t.Run("not on a server that syncs", func(t *testing.T) {
		nats := serveFallible(t, "always")
		options := nats.options("plain")
		options.Remote.MonitorURL = nats.monitorURL()
		shorten(t, nats, options)
		_, err := Open(t.Context(), options)
		logtest.WantDamage(t, err, 6)
	})
	t.Run("not a tail that was rewritten", func(t *testing.T) {
		nats := serveFallible(t, "2m")
		options := nats.options("plain")
		shorten(t, nats, options)
		js := administer(t, options.Remote.URL)
		for _, f := range logtest.Frames("forged", frames[4].End(), 4, 10) {
			_, err := js.Publish(t.Context(), subjectOf(DefaultName), f.Data)
			check(t, err)
		}
		_, err := Open(t.Context(), options)
		logtest.WantDamage(t, err, 9)
	})
	t.Run("not another, shorter log", func(t *testing.T) {
		nats := serveFallible(t, "2m")
		options, other := nats.options("plain"), nats.options("plain")
		s := openRemembered(t, options)
		logtest.Append(t, s, frames)
		check(t, s.Close())
		other.Remote.Stream = "OTHER"
		logtest.Append(t, mustOpen(t, other), logtest.Frames("b", origin, 2, 10))
		options.Remote = other.Remote
		_, err := Open(t.Context(), options)
		logtest.WantDamage(t, err, 3)
	})
	t.Run("not a restore that was cut short", func(t *testing.T) {
		options := serveFallible(t, "2m").options("plain")
		s, err := Replace(t.Context(), at(options.Remote.URL), Origin{End: frames[8].End(), Break: "restored"})
		check(t, err)
		logtest.Append(t, s, frames[:5])
		check(t, s.Close())
		_, err = Open(t.Context(), options)
		logtest.WantDamage(t, err, 6)
	})
}

// cutNewestFile cuts the stream's newest file in the middle of a frame, and keeps the index, which goes on counting what is lost.
func (f *fallible) cutNewestFile(within eventlog.Frame) {
	f.stop()
	paths, err := filepath.Glob(filepath.Join(f.dir, "jetstream/A/streams", DefaultName, "msgs/*.blk"))
	check(f.t, err)
	data, err := os.ReadFile(paths[len(paths)-1])
	check(f.t, err)
	check(f.t, os.Truncate(paths[len(paths)-1], int64(bytes.Index(data, within.Data)+10)))
	f.start()
}

func TestALostTailThatTheServerStillCountsIsMarked(t *testing.T) {
	t.Parallel()
	nats := serveFallible(t, "2m")
	options := nats.options("plain")
	s := openRemembered(t, options)
	frames := logtest.Frames("a", origin, 9, 10)
	logtest.Append(t, s, frames)
	check(t, s.Close())
	nats.cutNewestFile(frames[5])

	s = openRemembered(t, options)
	wantLostTail(t, s, 1, "goes on from event 5")
	later := logtest.Frames("b", frames[4].End(), 2*fewFrames+1, 10)
	logtest.Append(t, s, later[:2*fewFrames])
	logtest.WantEvents(t, s, origin, 5+2*fewFrames)

	// It happens again, under the writer.
	nats.cutNewestFile(later[200])
	cause := s.Append(t.Context(), later[2*fewFrames])
	logtest.WantDamage(t, cause, 206)
	if again, err := s.Recover(t.Context(), cause); err != nil || !again {
		t.Fatalf("recovered %v: %v", again, err)
	}
	wantLostTail(t, s, 6, "goes on from event 205")
	logtest.Append(t, s, logtest.Frames("c", later[199].End(), 3, 10))
	check(t, s.Close())

	nats.stop()
	nats.start()
	reader, err := ReadRemote(t.Context(), options.Remote)
	check(t, err)
	defer func() { check(t, reader.Close()) }()
	logtest.WantEvents(t, reader, origin, 208)
	check(t, openRemembered(t, options).Purge(t.Context(), 206))
	if bounds, err := reader.Bounds(t.Context()); err != nil || bounds.First != 206 || bounds.Last != 208 {
		t.Errorf("after a purge the bounds are %+v: %v", bounds, err)
	}
}

func TestACutFileIsDamageOnAServerThatSyncs(t *testing.T) {
	t.Parallel()
	nats := serveFallible(t, "always")
	options := nats.options("plain")
	options.Remote.MonitorURL = nats.monitorURL()
	s := openRemembered(t, options)
	frames := logtest.Frames("a", origin, 9, 10)
	logtest.Append(t, s, frames)
	check(t, s.Close())
	nats.cutNewestFile(frames[5])
	_, err := Open(t.Context(), options)
	logtest.WantDamage(t, err, 9)
}

func TestAnAlteredFrameIsNotTakenForALostTail(t *testing.T) {
	t.Parallel()
	for _, altered := range []uint64{5, 9} {
		nats := serveFallible(t, "2m")
		options := nats.options("plain")
		s := openRemembered(t, options)
		frames := logtest.Frames("a", origin, 9, 10)
		logtest.Append(t, s, frames)
		check(t, s.Close())
		nats.stop()
		path := filepath.Join(nats.dir, "jetstream/A/streams", DefaultName, "msgs/1.blk")
		data, err := os.ReadFile(path)
		check(t, err)
		data[bytes.Index(data, frames[altered-1].Data)+10] ^= 1
		check(t, os.WriteFile(path, data, 0o600))
		nats.start()

		s, err = Open(t.Context(), options)
		if err == nil {
			_, err = logtest.Read(t, s, origin)
			if again, _ := s.Recover(t.Context(), err); again {
				t.Errorf("recovered from a change to frame %d", altered)
			}
			check(t, s.Close())
		}
		logtest.WantDamage(t, err, altered)
	}
}

// loseTailAndHead leaves a log of five frames and no shared head. Only the data directory in options knows that there were nine.
func loseTailAndHead(t *testing.T, nats *fallible, options Options) (left eventlog.Position) {
	s := openRemembered(t, options)
	frames := logtest.Frames("a", origin, 9, 10)
	left = logtest.Append(t, s, frames[:5])
	cutPower := nats.mark()
	logtest.Append(t, s, frames[5:])
	check(t, s.Close())
	cutPower()
	check(t, administer(t, options.Remote.URL).DeleteKeyValue(t.Context(), headBucket(DefaultName)))
	return left
}

func TestATailThatAnotherReplicaWroteOverIsMarked(t *testing.T) {
	t.Parallel()
	for name, written := range map[string]int{"short of the lost head": 2, "up to it": 4, "past it": 7} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nats := serveFallible(t, "2m")
			options := nats.options("plain")
			left := loseTailAndHead(t, nats, options)
			unaware := openRemembered(t, nats.options("plain"))
			end := logtest.Append(t, unaware, logtest.Frames("b", left, written, 10))

			returned := openRemembered(t, options)
			wantLostTail(t, returned, 6, "had reached event 9")
			wantLostTail(t, returned, 6, "earlier Epoch")

			// The writer is stopped, so that it begins an Epoch which records the break.
			noticing, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for !unaware.generationChanged.Load() {
				check(t, sleep.For(noticing, retryPause))
			}
			next := logtest.Frames("b", end, 1, 10)
			cause := unaware.Append(t.Context(), next[0])
			if again, err := unaware.Recover(t.Context(), cause); err != nil || !again {
				t.Fatalf("recovered %v from %v: %v", again, cause, err)
			}
			wantLostTail(t, unaware, 6, "had reached event 9")
			logtest.Append(t, unaware, next)
			logtest.WantEvents(t, returned, origin, int(next[0].End().Seq))
		})
	}
}

func TestAReplacedHeadIsDamageUnlessTheChainLeadsToTheSharedHead(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"no shared head", "a broken chain", "a server that syncs"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			interval := "2m"
			if name == "a server that syncs" {
				interval = "always"
			}
			nats := serveFallible(t, interval)
			options := nats.options("plain")
			options.Remote.MonitorURL, options.Remote.AllowUnsynced = nats.monitorURL(), true
			left := loseTailAndHead(t, nats, options)
			frames := logtest.Frames("b", left, 7, 10)
			if name == "a broken chain" {
				frames[3] = logtest.Frames("edited", frames[2].End(), 1, 10)[0]
			}
			js := administer(t, options.Remote.URL)
			for _, f := range frames {
				_, err := js.Publish(t.Context(), subjectOf(DefaultName), f.Data)
				check(t, err)
			}
			if name != "no shared head" {
				bucket, err := js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: headBucket(DefaultName), MaxBytes: headLimit})
				check(t, err)
				check(t, sharedHead{bucket: bucket}.write(t.Context(), head{Position: frames[6].End()}))
			}
			_, err := Open(t.Context(), options)
			logtest.WantDamage(t, err, 9)
		})
	}
}

// loseEveryFrame empties the stream's files. With keepIndex, the server goes on counting the frames.
func (f *fallible) loseEveryFrame(keepIndex bool) {
	f.stop()
	paths, err := filepath.Glob(filepath.Join(f.dir, "jetstream/A/streams", DefaultName, "msgs/*"))
	check(f.t, err)
	for _, path := range paths {
		if filepath.Ext(path) == ".blk" || !keepIndex {
			check(f.t, os.Truncate(path, 0))
		}
	}
	f.start()
}

func TestAStreamThatLostEveryFrameGoesOn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                              string
		counted, purged, restored, atWork bool
	}{
		{name: "new"},
		{name: "new and still counted", counted: true},
		{name: "purged", purged: true},
		{name: "purged and still counted", purged: true, counted: true},
		{name: "restored", restored: true},
		{name: "under a writer", purged: true, counted: true, atWork: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			nats := serveFallible(t, "2m")
			options := nats.options("plain")
			frames := logtest.Frames("a", origin, 10, 10)
			unwritten := frames[:9]
			if c.restored {
				s, err := Replace(t.Context(), options, Origin{Start: frames[1].End(), End: frames[4].End(), Break: "restored"})
				check(t, err)
				logtest.Append(t, s, frames[2:5])
				check(t, s.Close())
				unwritten = frames[5:9]
			}
			s := openRemembered(t, options)
			logtest.Append(t, s, unwritten)
			if c.purged {
				check(t, s.Purge(t.Context(), 6))
			}
			if c.atWork {
				nats.loseEveryFrame(c.counted)
				cause := s.Append(t.Context(), frames[9])
				if again, err := s.Recover(t.Context(), cause); err != nil || !again {
					t.Fatalf("recovered %v from %v: %v", again, cause, err)
				}
			} else {
				check(t, s.Close())
				nats.loseEveryFrame(c.counted)
				s = openRemembered(t, options)
			}
			wantLostTail(t, s, 0, "no frame is left")
			if c.restored && s.Break(origin) != "restored" {
				t.Error("the next Epoch does not record the restore, whose own Epoch is lost")
			}
			logtest.Append(t, s, logtest.Frames("b", origin, 12, 10))
			other := openRemembered(t, nats.options("plain"))
			logtest.WantEvents(t, other, origin, 12)
			wantLostTail(t, other, 1, "")
		})
	}
}

func TestAnEmptiedStreamIsDamageOnAServerThatSyncs(t *testing.T) {
	t.Parallel()
	nats := serveFallible(t, "always")
	options := nats.options("plain")
	options.Remote.MonitorURL = nats.monitorURL()
	s := openRemembered(t, options)
	logtest.Append(t, s, logtest.Frames("a", origin, 9, 10))
	check(t, s.stream.Purge(t.Context()))
	check(t, s.Close())
	_, err := Open(t.Context(), options)
	logtest.WantDamage(t, err, 9)
}

func TestARestoredStreamWithoutFramesHasLostNothing(t *testing.T) {
	t.Parallel()
	options := serveFallible(t, "2m").options("plain")
	end := logtest.Frames("a", origin, 5, 10)[4].End()
	s, err := Replace(t.Context(), options, Origin{Start: end, End: end, Break: "restored"})
	check(t, err)
	check(t, s.Close())
	s = openRemembered(t, options)
	wantLostTail(t, s, 0, "")
	logtest.Append(t, s, logtest.Frames("b", end, 1, 10))
}

// The second power cut takes the server back to before the numbers that it skipped after the first.
func TestALossThatReachesBackPastSkippedNumbers(t *testing.T) {
	t.Parallel()
	nats := serveFallible(t, "2m")
	options := nats.options("plain")
	s := openRemembered(t, options)
	frames := logtest.Frames("a", origin, 9, 10)
	logtest.Append(t, s, frames)
	check(t, s.Close())
	nats.cutNewestFile(frames[5])
	s = openRemembered(t, options)
	logtest.Append(t, s, logtest.Frames("b", frames[4].End(), 2, 10))
	check(t, s.Close())

	nats.stop()
	files := filepath.Join(nats.dir, "jetstream/A/streams", DefaultName, "msgs")
	data, err := os.ReadFile(filepath.Join(files, "1.blk"))
	check(t, err)
	kept, _, _ := bytes.Cut(data, frames[3].Data)
	check(t, os.RemoveAll(files))
	check(t, os.Mkdir(files, 0o700))
	check(t, os.WriteFile(filepath.Join(files, "1.blk"), kept, 0o600))
	nats.start()

	s = openRemembered(t, options)
	wantLostTail(t, s, 1, "goes on from event 3")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for _, f := range logtest.Frames("c", frames[2].End(), 5, 10) {
		check(t, s.Append(ctx, f))
	}
	logtest.WantEvents(t, s, origin, 8)
}
