package seal

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/mod/sumdb/note"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

// fixedKey is made from a seed of zeros, so that its signatures are the same in every run.
func fixedKey(t *testing.T) (key PrivateKey, private, public string) {
	private, public, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), "test")
	if err == nil {
		key, err = ParsePrivateKey(private)
	}
	if err != nil {
		t.Fatal(err)
	}
	return key, private, public
}

func sample() Seal {
	return Seal{
		Number: 2, Time: logtest.Start, IntervalSeconds: time.Minute.Seconds(), Previous: eventlog.Hash{1}, Cluster: "uid",
		Chain: "chain-1-0123abcd", End: eventlog.Position{Frame: 7, Seq: 9, Hash: eventlog.Hash{2}}, Bytes: 700,
		Files:   []File{{Name: "chain-1-0123abcd/frames/000000000007-5.bundle", SHA256: eventlog.Hash{3}}},
		Refusal: &Refusal{Frame: 6, Seq: 8, Cause: "a cause\n\nwith lines"},
	}
}

func TestGoldenSeal(t *testing.T) {
	key, _, _ := fixedKey(t)
	signed, err := Sign(sample(), []PrivateKey{key})
	if err != nil {
		t.Fatal(err)
	}
	golden := logtest.Golden(t, "testdata/v1.seal", signed.Data)
	read, err := Parse(golden)
	if err != nil || !bytes.Equal(golden, signed.Data) || !read.SignedBy(key.Public) || read.End != signed.End || *read.Refusal != *signed.Refusal {
		t.Fatalf("the golden seal reads as %+v: %v", read.Seal, err)
	}
	for i := range bytes.LastIndex(golden, []byte("\n\n")) {
		changed := bytes.Clone(golden)
		changed[i] ^= 1
		if s, err := Parse(changed); err == nil && s.SignedBy(key.Public) {
			t.Errorf("a change to byte %d goes unnoticed", i)
		}
	}
	if _, err := Parse(bytes.Replace(golden, []byte("seal 1"), []byte("seal 2"), 1)); !errors.HasType(err, &eventlog.NewerFormat{}) {
		t.Errorf("a newer seal: %v", err)
	}
	if _, err := Parse(bytes.Replace(golden, []byte("/frames/"), []byte("/../../"), 1)); err == nil {
		t.Error("a seal may name a file outside the archive")
	}
}

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	key, private, public := fixedKey(t)
	file := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(file, []byte("\uFEFF"+public+" \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, given := range []string{public, file} {
		if read, err := ReadPublicKey(given); err != nil || read.Name() != key.Public.Name() {
			t.Errorf("%s: %v", given, err)
		}
	}
	_, asPublic := ReadPublicKey(private)
	_, asFile := ReadPrivateKey(private)
	for _, err := range []error{asPublic, asFile} {
		if err == nil || strings.Contains(err.Error(), private) {
			t.Errorf("a private key on the command line: %v", err)
		}
	}
}
