package eventlog_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

var origin eventlog.Position

// everyType has an event of each type, with every field set.
func everyType() []eventlog.Event {
	ref := func(name string) eventlog.Ref {
		return eventlog.Ref{Key: eventlog.Key{Namespace: "default", Name: name}, UID: "uid-1"}
	}
	pod := ref("web")
	var events []eventlog.Event
	for i, body := range []eventlog.Body{
		&eventlog.Epoch{Identity: "a", Version: "v1", Rules: 1, Mode: eventlog.ModeLive, Cluster: "c", Config: []byte("{}"), Break: "lost"},
		&eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpAdded, Ref: pod, Version: 7, Manager: "kube-controller-manager",
			Object: []byte("default-scheduler node.kubernetes.io/unreachable PreemptLowerPriority topology.kubernetes.io/zone")},
		&eventlog.Synced{Kinds: []eventlog.SyncedKind{{Kind: eventlog.KindNode, Version: 9, Restored: true}}},
		&eventlog.Tick{},
		&eventlog.Answer{Pod: pod, Topic: eventlog.TopicFilter, Error: "e", Allocations: [][]byte{{1}, {2}}, Demand: 4, Slices: 5, Nodes: []eventlog.NodeAnswer{
			{Name: "n", Reply: eventlog.ReplyRefused, Reason: "r", Score: -3, Victims: []eventlog.Ref{ref("v")}, Violations: 2, Allocation: 1, Supply: 6}}},
		&eventlog.Decision{Pod: pod, Version: 7, Action: eventlog.ActionPreempt, Cause: eventlog.CauseChange, WokenBy: 2, Answers: []uint64{5}, Node: "n",
			Volumes: []eventlog.VolumeChoice{{Claim: ref("pvc"), Volume: "pv"}}, Claims: []eventlog.ClaimChoice{{Claim: ref("c"), Version: 4, Allocation: []byte{2}}},
			Victims: []eventlog.Ref{ref("v")}, Displaced: []eventlog.Ref{ref("d")}, Message: "m", Withdraws: 1,
			Rejections: []eventlog.Rejection{{Plugin: "NodeResourcesFit", Reason: "Insufficient cpu", Nodes: 3}}},
		&eventlog.Verdict{Pod: pod, Node: "n", Chosen: "o", Agreement: eventlog.AgreementLower, Score: 1, BestScore: 2, Reason: "r"},
		&eventlog.Outcome{Decision: 6, Pod: pod.Key, Result: eventlog.ResultFailed, Error: "e", Written: []eventlog.Write{{Kind: eventlog.KindPod, Key: pod.Key, Version: 8}}},
		&eventlog.Checkpoint{Snapshot: "s", At: 8, Digest: "d"},
	} {
		events = append(events, eventlog.Event{Seq: uint64(i + 1), Time: logtest.Start.Add(time.Duration(i*i) * time.Microsecond), Body: body})
	}
	return events
}

func decode(data []byte) ([]eventlog.Event, error) {
	f, err := eventlog.ParseFrame(1, data)
	if err != nil {
		return nil, err
	}
	return eventlog.NewCursor(f.Start()).Decode(f)
}

func withChecksum(body []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clone(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

// addedInFormat2 has each type and field that format 1 lacks.
func addedInFormat2() (events []eventlog.Event) {
	pod := eventlog.Ref{Key: eventlog.Key{Namespace: "default", Name: "web"}, UID: "uid-1"}
	for i, body := range []eventlog.Body{
		&eventlog.Epoch{Identity: "a", Rules: 2, Mode: eventlog.ModeShadow, Release: "1.34"},
		&eventlog.Decision{Pod: pod, Action: eventlog.ActionReject, Cause: eventlog.CauseArrived, Refusal: eventlog.RefusalUnsupported},
		&eventlog.Decision{Pod: pod, Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Extended: &eventlog.ExtendedClaim{
			Name:     "web-extended-resources-1",
			Requests: []eventlog.ExtendedRequest{{Name: "r", Class: "gpu", Count: 2}},
			Mappings: []corev1.ContainerExtendedResourceRequest{{ContainerName: "c", ResourceName: "example.com/gpu", RequestName: "r"}},
		}},
		&eventlog.Decision{Pod: pod, Action: eventlog.ActionPreempt, Cause: eventlog.CauseArrived, Victims: []eventlog.Ref{pod}, Requeued: []eventlog.Ref{pod}},
		&eventlog.Progress{Decision: 7, Pod: pod, Step: eventlog.StepClaimCreated},
		&eventlog.Pause{Namespace: "default", Lifted: true, Webhook: "w", Message: "m"},
		&eventlog.Deferral{Pod: pod, YieldsTo: pod},
		&eventlog.SetAside{Pod: pod, Reason: "r"},
		&eventlog.Progress{Decision: 7, Pod: pod, Step: eventlog.StepGiveUp, Error: "e", Webhook: "w"},
		&eventlog.Outcome{Decision: 7, Pod: pod.Key, Result: eventlog.ResultFailed, Error: "e", Webhook: "w"},
	} {
		events = append(events, eventlog.Event{Seq: uint64(i + 1), Time: logtest.Start, Body: body})
	}
	return events
}

func TestGoldenFrameOfFormat1(t *testing.T) {
	data, err := os.ReadFile("testdata/frame-v1")
	if err != nil {
		t.Fatal(err)
	}
	got, err := decode(data)
	if diff := cmp.Diff(everyType(), got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestGoldenFrameOfFormat2(t *testing.T) {
	got, err := decode(logtest.Golden(t, "testdata/frame-v2", logtest.BuildFrames(origin, addedInFormat2()...)[0].Data))
	if diff := cmp.Diff(addedInFormat2(), got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestEveryFlippedBitAndCutIsDamage(t *testing.T) {
	data := logtest.BuildFrames(origin, everyType()...)[0].Data
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		_, err := decode(flipped)
		logtest.WantDamage(t, err, 1)
		_, err = decode(data[:i])
		logtest.WantDamage(t, err, 1)
	}
}

func TestNewerFrameIsRefusedByName(t *testing.T) {
	_, err := decode(withChecksum([]byte{3, 0xff, 0xff}))
	if !errors.HasType(err, &eventlog.NewerFormat{}) || !strings.Contains(err.Error(), "frame format version 3") {
		t.Fatal(err)
	}
}

func TestDecompressedSizeIsBounded(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	bomb := encoder.EncodeAll(make([]byte, 64<<20), nil)
	for _, claimed := range []uint32{100, 64 << 20} {
		c, count := wire.Writer([]byte{eventlog.FormatVersion, 1}), uint64(1)
		eventlog.CodePosition(c, &origin)
		wire.Uint(c, &count)
		wire.Time(c, &logtest.Start)
		wire.Uint(c, &claimed)
		frame := withChecksum(append(c.Buffer(), bomb...))
		if allocated := logtest.Allocated(func() { _, err = decode(frame) }); allocated > 4<<20 {
			t.Errorf("a frame of %d bytes allocated %d", len(frame), allocated)
		}
		logtest.WantDamage(t, err, 1)
	}
}

func FuzzFrame(f *testing.F) {
	for _, events := range [][]eventlog.Event{everyType(), {logtest.Event("a", 1, 0)}, {logtest.Event("a", 1, 2000)}} {
		data := logtest.BuildFrames(origin, events...)[0].Data
		f.Add(data[:len(data)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		events, err := decode(withChecksum(body))
		if err != nil || len(events) == 0 {
			return
		}
		// What can be read can be written, and reads the same.
		again, err := decode(logtest.BuildFrames(eventlog.Position{Seq: events[0].Seq - 1}, events...)[0].Data)
		if diff := cmp.Diff(events, again); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestFramesOutliveTheirBatch(t *testing.T) {
	var batch eventlog.Batch
	batch.Add(logtest.Event("a", 1, 1000))
	f := eventlog.BuildFrames(origin, &batch)[0]
	stored := bytes.Clone(f.Data)
	batch.Reset()
	batch.Add(logtest.Event("b", 2, 1000))
	if events, err := eventlog.NewCursor(origin).Decode(f); err != nil || !bytes.Equal(f.Data, stored) || !cmp.Equal(events[0], logtest.Event("a", 1, 1000)) {
		t.Fatal("the frame changed", err)
	}
}

func BenchmarkBuildFrameOfOneEvent(b *testing.B) {
	var batch eventlog.Batch
	e := everyType()[1]
	for b.Loop() {
		batch.Reset()
		batch.Add(e)
		eventlog.BuildFrames(eventlog.Position{Seq: 1}, &batch)
	}
}

func TestOutagesAndOverdraftsAreReadAsTheyWereWritten(t *testing.T) {
	events := []eventlog.Event{
		{Seq: 1, Time: logtest.Start, Body: &eventlog.Outage{Since: logtest.Start}},
		{Seq: 2, Time: logtest.Start, Body: &eventlog.Outage{Since: logtest.Start, Over: true}},
		{Seq: 3, Time: logtest.Start, Body: &eventlog.Overdraft{Namespace: "shop", Over: true}},
	}
	got, err := decode(logtest.BuildFrames(origin, events...)[0].Data)
	if diff := cmp.Diff(events, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}
