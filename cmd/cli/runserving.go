package cli

import (
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/scheduler/live"
)

// servingFlags are the flags that say where health and metrics are served.
type servingFlags struct {
	serving    live.Serving
	host       net.IP
	port       uint16
	minVersion string
	suites     []string
	curves     []int32
}

func (f *servingFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.serving.Address, "listen", "", "serve health and metrics at this `address` and not at --secure-port: as plain HTTP on loopback, and elsewhere with TLS and tokens")
	flags.IPVar(&f.host, "bind-address", net.IPv4(127, 0, 0, 1), "open --secure-port on this `IP` address")
	flags.Uint16Var(&f.port, "secure-port", 10259, "serve health and metrics with TLS on this `port`, where all but health needs a token; 0 opens none")
	flags.StringVar(&f.serving.CertFile, "tls-cert-file", "", "serve TLS with the certificate in this PEM `file` (default a self-signed one)")
	flags.StringVar(&f.serving.KeyFile, "tls-private-key-file", "", "read the key of --tls-cert-file from this PEM `file`")
	flags.StringVar(&f.minVersion, "tls-min-version", "VersionTLS12", "accept no TLS older than this `version`: VersionTLS12 or VersionTLS13")
	flags.StringSliceVar(&f.suites, "tls-cipher-suites", nil, "for TLS 1.2, accept only the cipher suites with these `names` (default Go's own choice)")
	flags.Int32SliceVar(&f.curves, "tls-curve-preferences", nil, "accept only the TLS key exchanges with these `numbers`, such as 29 for X25519 (default Go's own choice)")
}

func (f *servingFlags) resolve(flags *pflag.FlagSet) (live.Serving, error) {
	s := f.serving
	if f.port != 0 && (s.Address == "" || flags.Changed("secure-port") || flags.Changed("bind-address")) {
		s.SecureAddress = net.JoinHostPort(f.host.String(), strconv.Itoa(int(f.port)))
	}
	if _, _, err := net.SplitHostPort(s.Address); s.Address != "" && err != nil {
		return s, errors.Newf("--listen is %q: want a host and port, such as 127.0.0.1:8080", s.Address)
	}
	switch f.minVersion {
	case "VersionTLS13":
		s.MinVersion = tls.VersionTLS13
	case "", "VersionTLS10", "VersionTLS11", "VersionTLS12": // nothing older than 1.2 is ever served
	default:
		return s, errors.Newf("--tls-min-version is %q: want VersionTLS12 or VersionTLS13", f.minVersion)
	}
	known := slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites())
	for _, name := range f.suites {
		// Kubernetes also takes the ChaCha20 suites' older names, which lack the hash.
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(known, func(suite *tls.CipherSuite) bool { return suite.Name == name || suite.Name == name+"_SHA256" })
		if i < 0 {
			return s, errors.Newf("--tls-cipher-suites: there is no suite %q", name)
		}
		s.CipherSuites = append(s.CipherSuites, known[i].ID)
	}
	for _, number := range f.curves {
		// crypto/tls has no list of its curves, but it has a name only for those.
		curve := tls.CurveID(number)
		if int32(curve) != number || strings.HasPrefix(curve.String(), "CurveID(") {
			return s, errors.Newf("--tls-curve-preferences: there is no key exchange %d", number)
		}
		s.CurvePreferences = append(s.CurvePreferences, curve)
	}
	return s, nil
}
