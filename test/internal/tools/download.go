package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
)

const maxDownload = 512 << 20

// download puts a program at target only if its release has the published checksum.
func download(ctx context.Context, source source, target string) error {
	checksums, err := get(ctx, source.checksums)
	if err != nil {
		return err
	}
	want, found := checksumOf(string(checksums), path.Base(source.url))
	if !found {
		return errors.Newf("%s has no checksum for %s", source.checksums, path.Base(source.url))
	}
	release, err := get(ctx, source.url)
	if err != nil {
		return err
	}
	got := fmt.Sprintf("%x", sha256.Sum256(release))
	if len(want) == 2*sha512.Size {
		got = fmt.Sprintf("%x", sha512.Sum512(release))
	}
	if got != want {
		return errors.Newf("%s has the checksum %s, but %s was published", source.url, got, want)
	}
	if strings.HasSuffix(source.url, ".tar.gz") {
		if release, err = extract(release, filepath.Base(target)); err != nil {
			return errors.Wrapf(err, "unpacking %s", source.url)
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return errors.WithStack(err)
	}
	if err := os.WriteFile(target+".partial", release, 0o700); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.Rename(target+".partial", target))
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.Newf("%s answered %s", url, response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDownload))
	return body, errors.Wrapf(err, "reading %s", url)
}

func checksumOf(checksums, file string) (string, bool) {
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) == 1 || len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == file {
			return fields[0], true
		}
	}
	return "", false
}

func extract(archive []byte, name string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return nil, errors.Wrapf(err, "looking for %s", name)
		}
		if header.Typeflag == tar.TypeReg && path.Base(header.Name) == name {
			program, err := io.ReadAll(io.LimitReader(files, maxDownload))
			return program, errors.WithStack(err)
		}
	}
}
