package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
)

const program = "#!/bin/sh\necho etcd\n"

func TestAssetsComeBeforePath(t *testing.T) {
	assets, path := t.TempDir(), t.TempDir()
	for _, file := range []string{assets + "/etcd", path + "/etcd", path + "/helm"} {
		if err := os.WriteFile(file, []byte(program), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	t.Setenv("PATH", path)
	for name, dir := range map[string]string{"etcd": assets, "helm": path} {
		if got, err := Find(t.Context(), name); err != nil || got != filepath.Join(dir, name) {
			t.Errorf("Find(%s) = %s, %v; want it in %s", name, got, err, dir)
		}
	}
}

func TestALaterReleaseComesOnlyFromTheCache(t *testing.T) {
	assets, home := t.TempDir(), t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	built := filepath.Join(cache, "berth", "kubernetes-"+builtVersions[0], "bin")
	for _, file := range []string{assets + "/etcd", assets + "/kube-scheduler", built + "/kube-scheduler"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(program), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("BERTH_CONTROL_PLANE", releaseOf(builtVersions[0]))
	for name, dir := range map[string]string{"etcd": assets, "kube-scheduler": built} {
		if got, err := Find(t.Context(), name); err != nil || got != filepath.Join(dir, name) {
			t.Errorf("Find(%s) = %s, %v; want it in %s", name, got, err, dir)
		}
	}
	t.Setenv("BERTH_CONTROL_PLANE", "1.12")
	if got, err := Find(t.Context(), "kube-scheduler"); err == nil || !strings.Contains(err.Error(), "choose a release from") {
		t.Errorf("for a release that the tests lack, got %s, %v", got, err)
	}
}

func TestDownloadsAreVerified(t *testing.T) {
	archive := tarball(t, "etcd-v3/README.md", "etcd-v3/etcd")
	sum := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	for _, c := range []struct {
		name, file string
		release    []byte
		checksums  string
		refusal    string
	}{
		{"bare program", "etcd", []byte(program), sum([]byte(program)), ""},
		{"binary mode", "etcd", []byte(program), sum([]byte(program)) + " *etcd\n", ""},
		{"archive", "a.tar.gz", archive, "00  b.tar.gz\n" + sum(archive) + "  a.tar.gz\n", ""},
		{"SHA-512", "a.tar.gz", archive, fmt.Sprintf("%x  /a.tar.gz\n", sha512.Sum512(archive)), ""},
		{"altered", "etcd", []byte(program + "#"), sum([]byte(program)), "was published"},
		{"not listed", "a.tar.gz", archive, sum(archive) + "  b.tar.gz\n", "no checksum for a.tar.gz"},
		{"not in the archive", "a.tar.gz", tarball(t), sum(tarball(t)), "looking for etcd"},
		{"not released", "etcd", nil, sum(nil), "404"},
	} {
		t.Run(c.name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("HOME", home)
			t.Setenv("XDG_CACHE_HOME", home)
			t.Setenv("PATH", "")
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/sums":
					fmt.Fprint(w, c.checksums)
				case c.release == nil:
					http.NotFound(w, r)
				default:
					_, _ = w.Write(c.release)
				}
			}))
			from := source{conda: "etcd", url: server.URL + "/" + c.file, checksums: server.URL + "/sums"}
			path, err := cached(t.Context(), "etcd", from)
			server.Close()
			got, _ := os.ReadFile(path)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) || got != nil {
					t.Fatalf("got %q and %v, want nothing and %q", got, err, c.refusal)
				}
				return
			}
			if err != nil || string(got) != program {
				t.Fatalf("got %q and %v", got, err)
			}
			if _, err := cached(t.Context(), "etcd", from); err != nil {
				t.Errorf("the second time did not use the cache: %v", err)
			}
		})
	}
}

func tarball(t *testing.T, names ...string) []byte {
	t.Helper()
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	files := tar.NewWriter(zipped)
	for _, name := range names {
		content := strings.Replace(program, "etcd", filepath.Base(name), 1)
		if err := files.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(files, content)
	}
	if err := errors.Join(files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}
