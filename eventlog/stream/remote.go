package stream

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/berth-scheduler/berth/eventlog"
)

// DefaultName is the stream's name unless Remote.Stream gives another.
const DefaultName = "BERTH"

const oldestServer = "2.11.0"

// Remote says how to reach a stream on an external NATS server.
type Remote struct {
	// URL is one or more nats:// or tls:// addresses, separated by commas. It may hold a user and password, or a token.
	URL    string
	Stream string
	// Credentials and NKey are files: a user's JWT with its seed, and a bare seed.
	Credentials, NKey string
	// CA, Cert and Key are PEM files: the authority to trust, and a client certificate.
	CA, Cert, Key string
	// Replicas is the number that the stream must have. 0 means 3 on a cluster and 1 on a single server.
	Replicas int
	// MonitorURL is the servers' http:// or https:// monitoring addresses, separated by commas. It may be empty.
	// A writer asks them whether they sync each write.
	MonitorURL string
	// AllowUnsynced lets a writer use servers that say that they do not.
	AllowUnsynced bool
}

func (r Remote) name() string { return cmp.Or(r.Stream, DefaultName) }

// String names the stream and its servers, without credentials.
func (r Remote) String() string { return "stream " + r.name() + " at " + r.servers() }

func (r Remote) servers() string {
	if r.checkURL() != nil {
		return withoutCredentials(r.URL) // any comma may be part of a password
	}
	var servers []string
	for address := range strings.SplitSeq(r.URL, ",") {
		servers = append(servers, withoutCredentials(strings.TrimSpace(address)))
	}
	return strings.Join(servers, ",")
}

var scheme = regexp.MustCompile(`^(nats|tls)://`)

func withoutCredentials(address string) string {
	if at := strings.LastIndex(address, "@"); at >= 0 {
		return scheme.FindString(address) + address[at+1:]
	}
	return address
}

var streamName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (r Remote) options(logger *slog.Logger) ([]nats.Option, error) {
	if !streamName.MatchString(r.name()) {
		return nil, errors.Newf("the stream name %q must be 1 to 64 letters, digits, dashes or underscores", r.Stream)
	}
	if (r.Cert == "") != (r.Key == "") {
		return nil, errors.New("a NATS client certificate and its key must be given together")
	}
	// Short pings leave a frozen server in seconds. With no buffer, a frame is sent now or never.
	options := []nats.Option{
		nats.Name("berth"), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectBufSize(-1),
		nats.IgnoreAuthErrorAbort(), nats.Timeout(requestTimeout), nats.FlusherTimeout(requestTimeout), nats.ErrorHandler(logErrors(logger)),
	}
	if r.Credentials != "" {
		options = append(options, nats.UserCredentials(r.Credentials))
	}
	if r.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(r.NKey)
		if err != nil {
			return nil, errors.Wrapf(err, "reading the NKey seed %s", r.NKey)
		}
		options = append(options, option)
	}
	if r.CA != "" {
		options = append(options, nats.RootCAs(r.CA))
	}
	if r.Cert != "" {
		options = append(options, nats.ClientCert(r.Cert, r.Key))
	}
	return options, nil
}

func logErrors(logger *slog.Logger) nats.ErrHandler {
	return func(_ *nats.Conn, _ *nats.Subscription, err error) { logger.Warn("NATS connection", "err", err) }
}

func (r Remote) connect(logger *slog.Logger) (*nats.Conn, error) {
	options, err := r.options(logger)
	if err != nil {
		return nil, err
	}
	if err := r.checkURL(); err != nil {
		return nil, errors.Wrapf(err, "the NATS URL %s", r.servers())
	}
	conn, err := nats.Connect(r.URL, options...)
	if err != nil {
		var untrusted *tls.CertificateVerificationError
		if errors.Is(err, nats.ErrAuthorization) {
			err = errors.WithHint(err, "Give --nats-creds or --nats-nkey, or put a user and password in the URL.")
		} else if errors.As(err, &untrusted) {
			err = errors.WithHint(err, "Give --nats-ca the authority that signed the server's certificate.")
		}
		return nil, errors.Wrapf(err, "connecting to NATS at %s", r.servers())
	}
	if err := checkServer(conn.ConnectedServerVersion(), conn.MaxPayload()); err != nil {
		conn.Close()
		return nil, errors.Wrapf(err, "NATS at %s", r.servers())
	}
	return conn, nil
}

// checkURL keeps the errors of the URL parser and of dialling, which may quote a password, from being shown.
func (r Remote) checkURL() error {
	for address := range strings.SplitSeq(r.URL, ",") {
		parsed, err := url.Parse(strings.TrimSpace(address))
		if err != nil || parsed.Host == "" || parsed.Scheme != "nats" && parsed.Scheme != "tls" ||
			strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
			return errors.New("want nats://HOST:PORT or tls://HOST:PORT, with any password URL-escaped (a comma is %2C)")
		}
	}
	return nil
}

func checkServer(serverVersion string, maxPayload int64) error {
	v, err := version.ParseGeneric(serverVersion)
	if err != nil || !v.AtLeast(version.MustParseGeneric(oldestServer)) {
		return errors.Newf("the server's version is %q, and berth needs %s or later", serverVersion, oldestServer)
	}
	// A frame that is fetched by its sequence travels as base64.
	if need := int64(eventlog.MaxFrameSize*4/3 + 1024); maxPayload < need {
		return errors.Newf("the server's max_payload is %d bytes, and berth needs %d; the default of 1MB will do", maxPayload, need)
	}
	return nil
}
