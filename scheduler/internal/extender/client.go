package extender

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/transport"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

const (
	defaultTimeout = 5 * time.Second
	// replySlack is how much a reply may hold beyond twice the request, which it may echo reformatted.
	replySlack = 16 << 20
	// maxText bounds an extender's own words, which go into the log and onto the pod.
	maxText = 1024
)

// client talks to one extender.
type client struct {
	configv1.Extender
	http *http.Client
}

func newClient(e configv1.Extender) (*client, error) {
	given := ptr.Deref(e.TLSConfig, configv1.ExtenderTLSConfig{})
	settings := transport.Config{TLS: transport.TLSConfig{
		Insecure: given.Insecure, ServerName: given.ServerName,
		CAFile: given.CAFile, CertFile: given.CertFile, KeyFile: given.KeyFile,
		CAData: given.CAData, CertData: given.CertData, KeyData: given.KeyData,
	}}
	if e.EnableHTTPS && !settings.HasCA() {
		settings.TLS.Insecure = true
	}
	tlsConfig, err := transport.TLSConfigFor(&settings)
	if err != nil {
		return nil, err
	}
	return &client{Extender: e, http: &http.Client{
		Transport: utilnet.SetTransportDefaults(&http.Transport{TLSClientConfig: tlsConfig, MaxIdleConnsPerHost: 16}),
		Timeout:   cmp.Or(e.HTTPTimeout.Duration, defaultTimeout),
	}}, nil
}

// errUnanswered marks the failure of a request that the extender may have received, and may still act on.
var errUnanswered = errors.New("unanswered")

// call posts args and decodes the reply. Its error is fit for the log.
func (c *client) call(ctx context.Context, verb string, args, reply any) error {
	address := strings.TrimRight(c.URLPrefix, "/") + "/" + verb
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	code, err := c.post(ctx, address, args, reply)
	if err != nil {
		// A url.Error quotes the address, user name and query included.
		if wrapper := (*url.Error)(nil); errors.As(err, &wrapper) {
			err = wrapper.Err
		}
		err = errors.Newf("failed %s with extender at URL %s: %s", verb, publicURL(address), c.clean(err.Error()))
		if connected.Load() {
			return errors.Mark(err, errUnanswered)
		}
		return err
	}
	if code == http.StatusOK {
		return nil
	}
	err = errors.Newf("failed %s with extender at URL %s, code %d", verb, publicURL(address), code)
	if code == http.StatusBadGateway || code == http.StatusGatewayTimeout {
		return errors.Mark(err, errUnanswered) // these come from a proxy that has passed the request on
	}
	return err
}

func (c *client) post(ctx context.Context, address string, args, reply any) (code int, _ error) {
	body, err := json.Marshal(args)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return response.StatusCode, nil
	}
	limit := int64(2*len(body) + replySlack)
	limited := &io.LimitedReader{R: response.Body, N: limit}
	err = json.NewDecoder(limited).Decode(reply)
	if err != nil && limited.N == 0 {
		return 0, errors.Newf("the reply is longer than %d MiB", limit>>20)
	}
	return response.StatusCode, errors.Wrap(err, "reading the reply")
}

// failure is an error that the extender reported in a reply.
func (c *client) failure(text string) error { return errors.Newf("%s", c.clean(text)) }

func (c *client) invalidf(format string, args ...any) error {
	return errors.Wrapf(c.failure(fmt.Sprintf(format, args...)), "extender %q", publicURL(c.URLPrefix))
}

// clean bounds a text and takes out the secrets of the URL, which an extender may echo.
func (c *client) clean(text string) string {
	if u, err := url.Parse(c.URLPrefix); err == nil {
		password, _ := u.User.Password()
		for _, secret := range []string{u.User.String(), password, u.RawQuery} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "xxxxx")
			}
		}
	}
	if len(text) > maxText {
		text = text[:maxText] + " ..."
	}
	return strings.ToValidUTF8(text, "")
}

func publicURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return "(not a URL)"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
