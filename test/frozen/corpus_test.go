package frozen

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestMain(m *testing.M) { cluster.Main(m) }

const (
	corpusDir     = "testdata/fb0cf13"
	answersSuffix = ".answers.json.gz"
	// killedName is the one log that is kept as a whole data directory, and not as a bundle.
	killedName = "killed"
)

// recording is one frozen log, with what the release that wrote it computed from it.
type recording struct {
	from    string // what --from takes
	log     eventlog.Log
	answers answers
}

// answers is the content of a NAME.answers.json.gz.
type answers struct {
	// Verification is the result of verify, with the head and the final digest.
	Verification json.RawMessage `json:"verification"`
	// Events has one element for each event of the log, in order.
	Events []struct {
		Bytes string `json:"bytes"` // how the SHA-256 of the event's type and body begins, in hex
		State string `json:"state"` // how the digest of the state after the event begins
	} `json:"events"`
	// Stories are outputs of `berth explain TARGET --node NODE -o json`.
	Stories []struct {
		Target string          `json:"target"`
		Node   string          `json:"node"`
		Story  json.RawMessage `json:"story"`
	} `json:"stories"`
	// Texts are outputs of `berth explain TARGET`.
	Texts []struct {
		Target string `json:"target"`
		Text   string `json:"text"`
	} `json:"texts"`
}

// eachRecording runs a subtest for every log of the corpus.
func eachRecording(t *testing.T, test func(*testing.T, *recording)) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(corpusDir, "*"+answersSuffix))
	must(t, err)
	if len(paths) == 0 {
		t.Fatalf("%s holds no recording", corpusDir)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), answersSuffix)
		t.Run(name, func(t *testing.T) { test(t, openRecording(t, name)) })
	}
}

func openRecording(t *testing.T, name string) *recording {
	t.Helper()
	from := filepath.Join(corpusDir, name+".bundle")
	if name == killedName {
		from = t.TempDir()
		_, err := process.Output(t.Context(), "tar", "-xzf", filepath.Join(corpusDir, name+".tar.gz"), "-C", from)
		must(t, err)
	}
	src, err := source.OpenLog(t.Context(), from, stream.Remote{})
	must(t, err)
	t.Cleanup(src.Close)
	return &recording{from: from, log: src.Log, answers: readAnswers(t, name)}
}

// unprovenAuthor matches the author of a change that is told without its details. The release named the object's last
// field manager there, which may have made some earlier change.
var unprovenAuthor = regexp.MustCompile(`changed by [\w.-]+("|\\n)`)

func readAnswers(t *testing.T, name string) answers {
	t.Helper()
	file, err := os.Open(filepath.Join(corpusDir, name+answersSuffix))
	must(t, err)
	defer file.Close()
	content, err := gzip.NewReader(file)
	must(t, err)
	data, err := io.ReadAll(content)
	must(t, err)
	var read answers
	must(t, json.Unmarshal(unprovenAuthor.ReplaceAll(data, []byte("changed$1")), &read))
	return read
}

// events returns all of the log's events. There is one for each of r.answers.Events.
func (r *recording) events(t *testing.T) []eventlog.Event {
	t.Helper()
	_, start, err := store.Oldest(t.Context(), r.log)
	must(t, err)
	var events []eventlog.Event
	for event, err := range eventlog.Events(t.Context(), r.log, start) {
		must(t, err)
		events = append(events, event)
	}
	if len(events) != len(r.answers.Events) {
		t.Fatalf("read %d events, and the release read %d", len(events), len(r.answers.Events))
	}
	return events
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
