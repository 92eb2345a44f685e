package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/minio/minio-go/v7"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// TestSeals shares one SeaweedFS among its cases, since a new one takes no writes for some seconds.
func TestSeals(t *testing.T) {
	server := startSeaweed(t)
	for name, test := range map[string]func(*sealing){
		"tampering and rollback": (*sealing).tamperAndRollBack,
		"kills and an outage":    func(s *sealing) { s.disturbSealer("embedded", rounds(4, 50), rounds(1, 60)) },
		"external NATS":          func(s *sealing) { s.disturbSealer("external", 1, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			if !server.process.Running() {
				server.restart(t)
			}
			c := cluster.New(t)
			s := &sealing{T: t, seaweed: server, cluster: c, berth: cluster.Build(t, "./cmd/berth"), key: filepath.Join(c.TempDir(), "seal.key")}
			s.run(0, "", "seal", "keygen", s.key)
			test(s)
		})
	}
}

// sealing is a cluster, a bucket and a key to seal with.
type sealing struct {
	*testing.T
	*seaweed
	cluster    *cluster.Cluster
	berth, key string
}

// run fails unless berth ends with a status, and has printed a text.
func (s *sealing) run(status int, want string, args ...string) string {
	s.Helper()
	result, err := process.Run(s.Context(), s.berth, args...)
	must(s.T, err)
	said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Code != status || !strings.Contains(said, want) {
		s.Fatalf("berth %v: status %d, want %d and %q:\n%s%s", args, result.Code, status, want, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (s *sealing) verify(status int, want, location string, more ...string) string {
	s.Helper()
	return s.run(status, want, append([]string{"verify", "--key", s.key + ".pub", "--from", location}, more...)...)
}

func (s *sealing) startSealer(from, to string, more ...string) *cluster.Server {
	return s.cluster.StartServer("", s.berth, append([]string{"seal", "--from", from, "--to", to, "--key", s.key, "--interval", "200ms"}, more...)...)
}

func (s *sealing) bounds(from string) (eventlog.Bounds, error) {
	src, err := source.OpenLog(s.Context(), from, stream.Remote{})
	if err != nil {
		return eventlog.Bounds{}, err
	}
	defer src.Close()
	return src.Log.Bounds(s.Context())
}

// awaitSealed waits until an archive has all that a log holds now, and returns the bounds that the log had.
func (s *sealing) awaitSealed(from, to string) eventlog.Bounds {
	s.Helper()
	live, err := s.bounds(from)
	must(s.T, err)
	s.cluster.Eventually(func() error {
		sealed, err := s.bounds(to)
		if err == nil && sealed.Last < live.Last {
			err = errors.Newf("the archive ends at frame %d, and the log at %d", sealed.Last, live.Last)
		}
		return err
	})
	return live
}

func (s *sealing) firstObject(bucket, prefix, part string) (name string, data []byte) {
	s.Helper()
	for object := range s.client.ListObjectsIter(s.Context(), bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		must(s.T, object.Err)
		if strings.Contains(object.Key, part) {
			body, err := s.client.GetObject(s.Context(), bucket, object.Key, minio.GetObjectOptions{})
			must(s.T, err)
			var content bytes.Buffer
			_, err = content.ReadFrom(body)
			must(s.T, errors.Join(err, body.Close()))
			return object.Key, content.Bytes()
		}
	}
	s.Fatalf("nothing in %s/%s has %q in its name", bucket, prefix, part)
	return "", nil
}

func (s *sealing) put(bucket, name string, data []byte) {
	s.Helper()
	_, err := s.client.PutObject(s.Context(), bucket, name, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	must(s.T, err)
}

func (s *sealing) tamperAndRollBack() {
	t := s.T
	c := s.cluster
	c.Create(cluster.Node("node", "4", "64Gi"))
	b := c.StartBerth(cluster.BerthOptions{})
	c.Create(cluster.Pod("allowed", "1", ""))
	c.WaitBound("allowed")
	must(t, b.Stop())
	s.checkTampering(b.DataDir)

	// The rollback: stop Berth, copy its directory, run and delete a forbidden pod, and put the copy back.
	const location = "s3://" + lockedBucket + "/rollback"
	metrics := c.FreeAddr()
	sealer := s.startSealer(b.DataDir, location, "--listen", metrics)
	parting := s.awaitSealed(b.DataDir, location).Last + 1
	saved := filepath.Join(c.TempDir(), "saved")
	_, err := process.Output(t.Context(), "cp", "-a", b.DataDir, saved)
	must(t, err)
	b.Start()
	c.Create(cluster.Pod("forbidden", "1", ""))
	c.WaitBound("forbidden")
	must(t, c.Client.CoreV1().Pods(metav1.NamespaceDefault).Delete(t.Context(), "forbidden", *metav1.NewDeleteOptions(0)))
	must(t, b.Stop())
	s.awaitSealed(b.DataDir, location)
	s.verify(0, "0 events are unsealed", location, "--from", b.DataDir)
	must(t, errors.Join(os.RemoveAll(b.DataDir), os.Rename(saved, b.DataDir)))
	b.Start()
	b.WaitReady()

	place := fmt.Sprintf("at frame %d (event", parting)
	s.run(0, "The log verifies", "verify", "--from", b.DataDir, "--cluster", "--kubeconfig", c.Kubeconfig)
	s.verify(1, place, location, "--from", b.DataDir)
	sealer.WaitOutput("refusing to seal")
	s.verify(1, place, location)
	s.run(0, "forbidden", "explain", "forbidden", "--from", location)
	s.checkMetrics(metrics)
}

// checkMetrics wants a refusal, and each of the sealer's metrics that an alert or the manual names.
func (s *sealing) checkMetrics(addr string) {
	response, err := unpooled.Get("http://" + addr + "/metrics")
	must(s.T, err)
	defer response.Body.Close()
	served, err := io.ReadAll(response.Body)
	must(s.T, err)
	wanted := []string{"berth_seal_refused 1"}
	for _, file := range []string{"../../deploy/berth/alerts.yaml", "../../docs/reference/metrics.md"} {
		text, err := os.ReadFile(file)
		must(s.T, err)
		wanted = append(wanted, regexp.MustCompile(`berth_seal_\w+`).FindAllString(string(text), -1)...)
	}
	for _, metric := range wanted {
		if !bytes.Contains(served, []byte("\n"+metric)) {
			s.Errorf("the metrics lack %s:\n%s", metric, served)
		}
	}
}

// antedate signs a seal again, as if it had been made an hour earlier.
func (s *sealing) antedate(data []byte) seal.Signed {
	key, err := seal.ReadPrivateKey(s.key)
	must(s.T, err)
	signed, err := seal.Parse(data)
	must(s.T, err)
	signed.Time = signed.Time.Add(-time.Hour)
	signed, err = seal.Sign(signed.Seal, []seal.PrivateKey{key})
	must(s.T, err)
	return signed
}

// checkTampering seals a stopped log again and again, and spoils each archive in another way.
func (s *sealing) checkTampering(from string) {
	ctx := s.Context()
	sealed := func(bucket, prefix string) string {
		location := "s3://" + bucket + "/" + prefix
		for range 2 {
			s.run(0, "covers the log", "seal", "--from", from, "--to", location, "--key", s.key, "--once")
		}
		return location
	}

	location := sealed(lockedBucket, "hidden")
	var verification struct {
		Seals struct{ Protection archive.Protection }
	}
	must(s.T, json.Unmarshal([]byte(s.verify(0, "", location, "-o", "json")), &verification))
	const second = "hidden/seals/000000000002.seal"
	info, err := s.client.StatObject(ctx, lockedBucket, second, minio.StatObjectOptions{})
	must(s.T, err)
	err = s.client.RemoveObject(ctx, lockedBucket, second, minio.RemoveObjectOptions{VersionID: info.VersionID, GovernanceBypass: true})
	if err == nil || verification.Seals.Protection != archive.Locked {
		s.Errorf("a seal could be removed for good (%v), or its protection is %q", err, verification.Seals.Protection)
	}
	otherKey := s.key + "-other"
	s.run(0, "", "seal", "keygen", otherKey)
	s.run(1, "seal 1 has no valid signature", "verify", "--from", location, "--key", otherKey+".pub")
	_, first := s.firstObject(lockedBucket, "hidden/", "000000000001.seal")
	_, original := s.firstObject(lockedBucket, "hidden/", second)
	s.put(lockedBucket, "hidden/head", first)
	must(s.T, s.client.RemoveObject(ctx, lockedBucket, second, minio.RemoveObjectOptions{}))
	s.verify(1, "seal 2 is hidden", location)
	s.put(lockedBucket, second, s.antedate(original).Data)
	s.verify(1, "seal 2 is forked", location)

	location = sealed(plainBucket, "plain")
	must(s.T, s.client.RemoveObject(ctx, plainBucket, "plain/seals/000000000002.seal", minio.RemoveObjectOptions{}))
	s.verify(1, "seal 2 is missing", location)
	name, data := s.firstObject(plainBucket, "plain/", bundle.Extension)
	frames, err := bundle.Read(bytes.NewReader(data), int64(len(data)))
	must(s.T, err)
	frame, err := frames.Frame(ctx, 2)
	must(s.T, err)
	data[bytes.Index(data, frame.Data)+len(frame.Data)/2] ^= 1
	s.put(plainBucket, name, data)
	s.verify(1, "seal 1 covers frame 2,", location)

	// A thief of the key can sign any time, but cannot make the bucket receive a seal an hour ago.
	dir := s.cluster.TempDir()
	s.run(0, "", "seal", "--from", from, "--to", dir, "--key", s.key, "--once")
	data, err = os.ReadFile(filepath.Join(dir, "head"))
	must(s.T, err)
	backdated := s.antedate(data)
	for _, f := range backdated.Files {
		data, err := os.ReadFile(filepath.Join(dir, f.Name))
		must(s.T, err)
		s.put(lockedBucket, "backdated/"+f.Name, data)
	}
	s.put(lockedBucket, "backdated/seals/000000000001.seal", backdated.Data)
	s.put(lockedBucket, "backdated/head", backdated.Data)
	s.verify(1, "late: it was due at "+backdated.Time.Format(time.RFC3339), "s3://"+lockedBucket+"/backdated")
	s.run(2, "does not exist", "seal", "--from", from, "--to", "s3://absent/x", "--key", s.key)
}

// disturbSealer runs a retention that wants to remove everything at once, so that only the sealer's reports hold it back.
func (s *sealing) disturbSealer(nats string, kills, outageSeconds int) {
	t := s.T
	c := s.cluster
	dice := rand.New(rand.NewPCG(3, 0))
	options := cluster.BerthOptions{Args: []string{"--retention-age", "1s", "--sealer-key", s.key + ".pub"}}
	if nats == "external" {
		options.NATSURL = c.StartNATS(1, "").URL()
	}
	l, b := startLoad(t, c), c.StartBerth(options)
	location := "s3://" + lockedBucket + "/" + nats
	sealer := s.startSealer(b.Log.From, location)
	for i := range kills {
		// Every other kill waits for a seal, or on a busy machine all would hit the sealer as it starts.
		printed := len(sealer.Output())
		c.Eventually(func() error {
			if i%2 == 0 && !strings.Contains(sealer.Output()[printed:], "covers the log") {
				return errors.New("the sealer stores nothing")
			}
			return nil
		})
		time.Sleep(time.Duration(dice.Int64N(int64(500 * time.Millisecond))))
		sealer.Kill()
		sealer.Launch()
	}
	s.awaitSealed(b.Log.From, location)

	outage := time.Duration(outageSeconds) * time.Second
	if outageSeconds > 1 {
		s.process.Kill()
		time.Sleep(outage)
		// The cluster takes any goroutine that began after it, and outlasts it, for a leak.
		t.Cleanup(func() { s.process.Kill() })
		s.restart(t)
	} else {
		s.process.Signal(syscall.SIGSTOP) // A restart would take longer than the whole outage.
		time.Sleep(outage)
		s.process.Signal(syscall.SIGCONT)
	}
	c.Eventually(func() error {
		live, err := s.bounds(b.Log.From)
		if err == nil && live.First == 1 {
			err = errors.New("retention has removed nothing")
		}
		return err
	})

	l.settle()
	must(t, b.Stop())
	s.awaitSealed(b.Log.From, location)
	must(t, sealer.Stop())
	t.Log(s.verify(0, "0 events are unsealed", location, "--from", b.Log.From))
	src, err := source.OpenLog(t.Context(), location, stream.Remote{})
	must(t, err)
	defer src.Close()
	l.compare(src.Log)
}
