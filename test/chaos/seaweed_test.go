package chaos

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	// lockedBucket has Object Lock, and plainBucket does not even keep versions.
	lockedBucket, plainBucket = "locked", "plain"
	accessKey, secretKey      = "berth-test", "berth-test-secret"
)

// unpooled leaves no goroutine behind.
var unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// seaweed is an S3 server on loopback.
type seaweed struct {
	spec    process.Spec
	process *process.Process
	client  *minio.Client
}

// startSeaweed also points the AWS_* variables at it, with static credentials, so that nothing asks any other host.
func startSeaweed(t *testing.T) *seaweed {
	weed, err := tools.Find(t.Context(), "weed")
	must(t, err)
	dir := t.TempDir()
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, accessKey, secretKey)
	must(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=1024", "-volume.max=100", "-s3", "-s3.port.iceberg=0", "-s3.config=" + filepath.Join(dir, "s3.json"),
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
	}
	var addr string // in the end, that of the last flag
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		addr, err = process.FreeAddr()
		must(t, err)
		_, port, _ := net.SplitHostPort(addr)
		args = append(args, "-"+flag+"="+port)
	}
	for variable, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": "http://" + addr, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_SESSION_TOKEN": "",
	} {
		t.Setenv(variable, value)
	}
	s := &seaweed{spec: process.Spec{Path: weed, Args: args, Env: []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, LogFile: filepath.Join(dir, "weed.log")}}
	s.client, err = minio.New(addr, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", Transport: unpooled.Transport})
	must(t, err)
	s.start(t)
	t.Cleanup(func() {
		s.process.Kill()
		if t.Failed() {
			t.Log(s.process.Tail(20))
		}
	})
	for _, bucket := range []string{lockedBucket, plainBucket} {
		must(t, s.client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{ObjectLocking: bucket == lockedBucket}))
	}
	s.awaitWrites(t)
	return s
}

// restart returns only once the server stores files again, which is some seconds after it answers.
func (s *seaweed) restart(t *testing.T) {
	s.start(t)
	s.awaitWrites(t)
}

func (s *seaweed) awaitWrites(t *testing.T) {
	must(t, cluster.Poll(t.Context(), func() error {
		_, err := s.client.PutObject(t.Context(), lockedBucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		return err
	}))
}

func (s *seaweed) start(t *testing.T) {
	var err error
	s.process, err = process.Start(s.spec)
	must(t, err)
	must(t, cluster.Poll(t.Context(), func() error { return process.Probe(t.Context(), s.client.EndpointURL().String()+"/healthz") }))
}
