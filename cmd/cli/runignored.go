package cli

import (
	"log/slog"
	"slices"

	"github.com/spf13/pflag"
)

// ignoredFlags are kube-scheduler's flags that have no effect in Berth. A switch needs no value.
var ignoredFlags = []struct {
	why              string
	valued, switches []string
}{
	{
		"tokens are checked with the scheduler's own credentials, and a ruling is kept for 10s",
		[]string{
			"authentication-kubeconfig", "authentication-token-webhook-cache-ttl", "authorization-kubeconfig",
			"authorization-webhook-cache-authorized-ttl", "authorization-webhook-cache-unauthorized-ttl",
		},
		[]string{"authentication-skip-lookup", "authentication-tolerate-lookup-failure"},
	},
	{
		"only bearer tokens are accepted",
		[]string{
			"client-ca-file", "requestheader-allowed-names", "requestheader-client-ca-file", "requestheader-extra-headers-prefix",
			"requestheader-group-headers", "requestheader-uid-headers", "requestheader-username-headers",
		}, nil,
	},
	{"/healthz, /livez and /readyz are open, and nothing else", []string{"authorization-always-allow-paths"}, nil},
	{"the certificate is --tls-cert-file, or self-signed in memory", []string{"cert-dir", "tls-sni-cert-key"}, nil},
	{"the listener speaks HTTP/1.1", []string{"http2-max-streams-per-connection"}, []string{"disable-http2-serving"}},
	{"the listener has its port to itself", nil, []string{"permit-address-sharing", "permit-port-sharing"}},
	{"every waiting pod is tried again after five minutes", []string{"pod-max-in-unschedulable-pods-duration"}, nil},
	{"the rules are those of one version of kube-scheduler", []string{"emulated-version"}, nil},
	{
		"every metric is served",
		[]string{"allow-metric-labels", "allow-metric-labels-manifest", "disabled-metrics", "show-hidden-metrics-for-version"}, nil,
	},
	{
		"each line goes to standard error at once",
		[]string{"log-flush-frequency", "log-json-info-buffer-size", "log-text-info-buffer-size", "vmodule"},
		[]string{"log-json-split-stream", "log-text-split-stream"},
	},
}

func registerIgnored(flags *pflag.FlagSet) {
	for _, group := range ignoredFlags {
		for _, name := range group.valued {
			flags.String(name, "", group.why)
			flags.Lookup(name).Hidden = true
		}
		for _, name := range group.switches {
			flags.Bool(name, false, group.why)
			flags.Lookup(name).Hidden = true
		}
	}
}

func warnOfIgnored(flags *pflag.FlagSet, logger *slog.Logger) {
	for _, group := range ignoredFlags {
		for _, name := range slices.Concat(group.valued, group.switches) {
			if flags.Changed(name) {
				logger.Warn("--" + name + " has no effect: " + group.why)
			}
		}
	}
}
