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
		why: "tokens are checked with the scheduler's own credentials, and a ruling is kept for 10s",
		valued: []string{
			"authentication-kubeconfig", "authentication-token-webhook-cache-ttl", "authorization-kubeconfig",
			"authorization-webhook-cache-authorized-ttl", "authorization-webhook-cache-unauthorized-ttl",
		},
		switches: []string{"authentication-skip-lookup", "authentication-tolerate-lookup-failure"},
	},
	{
		why: "only bearer tokens are accepted",
		valued: []string{
			"client-ca-file", "requestheader-allowed-names", "requestheader-client-ca-file", "requestheader-extra-headers-prefix",
			"requestheader-group-headers", "requestheader-uid-headers", "requestheader-username-headers",
		},
	},
	{why: "/healthz, /livez and /readyz are open, and nothing else", valued: []string{"authorization-always-allow-paths"}},
	{why: "the certificate is --tls-cert-file, or self-signed in memory", valued: []string{"cert-dir", "tls-sni-cert-key"}},
	{why: "the listener speaks HTTP/1.1", valued: []string{"http2-max-streams-per-connection"}, switches: []string{"disable-http2-serving"}},
	{why: "the listener has its port to itself", switches: []string{"permit-address-sharing", "permit-port-sharing"}},
	{why: "every waiting pod is tried again after five minutes", valued: []string{"pod-max-in-unschedulable-pods-duration"}},
	{why: "--kubernetes chooses the release whose rules apply", valued: []string{"emulated-version", "min-compatibility-version"}},
	{
		why:    "every metric is served",
		valued: []string{"allow-metric-labels", "allow-metric-labels-manifest", "disabled-metrics", "show-hidden-metrics-for-version"},
	},
	{
		why:      "each line goes to standard error at once",
		valued:   []string{"log-flush-frequency", "log-json-info-buffer-size", "log-text-info-buffer-size", "vmodule"},
		switches: []string{"log-json-split-stream", "log-text-split-stream"},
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
