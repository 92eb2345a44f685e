package process

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
)

// Ports come from below the kernel's ephemeral range, so that no outgoing connection takes one while its server restarts.
// Each has a twin, portCount lower, on which this process listens until it ends, so that no other test takes it either.
const firstPort, portCount = 22000, 10000

var twins sync.Map // a listener that nothing refers to would be closed

// FreeAddr returns a loopback address on which nothing listens, and that no running test has been given.
func FreeAddr() (string, error) {
	var err error
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		var twin, listener net.Listener
		if twin, err = listen(port - portCount); err != nil {
			continue
		}
		twins.Store(twin, nil)
		if listener, err = listen(port); err == nil {
			return listener.Addr().String(), errors.WithStack(listener.Close())
		}
	}
	return "", errors.Wrap(err, "found no free port on 127.0.0.1")
}

func listen(port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
}

// WaitHTTP waits until url answers 200. It fails as soon as the program ends.
func (p *Process) WaitHTTP(ctx context.Context, url string) error {
	for {
		err := Probe(ctx, url)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return errors.Newf("%s ended with status %d before it answered %s:\n%s", p.Name(), p.ExitCode(), url, p.Tail(30))
		case <-ctx.Done():
			return errors.Wrapf(err, "waiting for %s, whose output ends:\n%s", p.Name(), p.Tail(30))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Probe asks url once, as a kubelet's probe does: any certificate will do, and only 200 is a success.
func Probe(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return errors.WithStack(err)
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Transport: transport, Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return errors.WithStack(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.Newf("%s answered %s", url, response.Status)
	}
	return nil
}
