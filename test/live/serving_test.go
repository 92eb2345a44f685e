package live

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/util/cert"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMetricsCountWhatHappened(t *testing.T) {
	c := cluster.New(t)
	victim, urgent, gated, done := cluster.Pod("victim", "3", "1Gi"), cluster.Pod("urgent", "2", "0"), cluster.Pod("gated", "250m", "0"), cluster.Pod("done", "1", "0")
	victim.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}
	urgent.Spec.PriorityClassName = "high"
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	done.Spec.NodeName, done.Status.Phase = "a", corev1.PodSucceeded
	c.Create(cluster.PriorityClass("high", 1000), cluster.Node("a", "4", "8Gi"), victim, gated, done)
	b := c.StartBerth(cluster.BerthOptions{})
	waitLogged(t, c, b, "victim")

	series := slices.DeleteFunc(strings.Split(get(t, "http://"+b.Addr+"/metrics/resources", "", http.StatusOK), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	slices.Sort(series)
	if diff := cmp.Diff([]string{
		`kube_pod_resource_limit{namespace="default",node="a",pod="victim",priority="0",resource="memory",scheduler="default-scheduler",unit="bytes"} 2.147483648e+09`,
		`kube_pod_resource_request{namespace="default",node="",pod="gated",priority="0",resource="cpu",scheduler="default-scheduler",unit="cores"} 0.25`,
		`kube_pod_resource_request{namespace="default",node="a",pod="victim",priority="0",resource="cpu",scheduler="default-scheduler",unit="cores"} 3`,
		`kube_pod_resource_request{namespace="default",node="a",pod="victim",priority="0",resource="memory",scheduler="default-scheduler",unit="bytes"} 1.073741824e+09`,
	}, series); diff != "" {
		t.Errorf("/metrics/resources (-want +got):\n%s", diff)
	}

	c.Create(urgent)
	waitEvent(t, c, "victim", "Preempted")
	c.Delete(victim)
	c.WaitBound("urgent")
	c.Create(cluster.Pod("huge", "64", "0"))
	c.WaitPending("huge", "Insufficient cpu")
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, _, err := fetch(ctx, "http://"+b.Addr+"/debug/pprof/profile?seconds=60", "", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a long profile ended with %v", err)
	}
	for series, want := range map[string]float64{
		`scheduler_schedule_attempts_total{profile="default-scheduler",result="scheduled"}`:                   2,
		`scheduler_schedule_attempts_total{profile="default-scheduler",result="error"}`:                       0,
		`scheduler_scheduling_attempt_duration_seconds_count{profile="default-scheduler",result="scheduled"}`: 2,
		`scheduler_pod_scheduling_sli_duration_seconds_count{attempts="1"}`:                                   1,
		`scheduler_pending_pods{queue="unschedulable"}`:                                                       1,
		`scheduler_pending_pods{queue="gated"}`:                                                               1,
		`scheduler_queued_entities{queue="gated",type="pod"}`:                                                 1,
		`scheduler_pod_scheduled_after_flush_total`:                                                           0,
		`scheduler_preemption_victims_sum`:                                                                    1,
		`berth_open_decisions`:                                                                                0,
		`berth_missed_wakeups_total`:                                                                          0,
		`berth_projection_lag_events`:                                                                         0,
		`berth_http_requests_aborted_total{route="/debug/pprof/profile"}`:                                     1,
	} {
		waitMetric(t, c, b, series, want)
	}
	for _, series := range []string{"berth_log_append_duration_seconds_count", "berth_log_size_bytes", "berth_log_limit_bytes", "scheduler_preemption_attempts_total"} {
		if got := metric(t, b, series); got <= 0 {
			t.Errorf("%s is %v", series, got)
		}
	}
	checkDocumented(t, get(t, "http://"+b.Addr+"/metrics", "", http.StatusOK)+get(t, "http://"+b.Addr+"/metrics/resources", "", http.StatusOK))
}

func checkDocumented(t *testing.T, served string) {
	t.Helper()
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "go_") && !strings.HasPrefix(match[1], "process_") {
				found = append(found, match[1])
			}
		}
		slices.Sort(found)
		return found
	}
	if diff := cmp.Diff(names("(?m)^\\| `(\\w+)`", readDoc(t, "reference/metrics.md")), names(`(?m)^# TYPE (\w+)`, served)); diff != "" {
		t.Errorf("metrics (-documented +served):\n%s", diff)
	}
}

func TestOnlyHealthIsOpenOverTLS(t *testing.T) {
	c := cluster.New(t)
	c.CreateYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scraper}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scraper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scraper}
subjects: [{kind: ServiceAccount, name: scraper, namespace: default}]
`)
	scraper, err := c.ServiceAccount(t.Context(), "default", "scraper")
	must(t, err)
	nobody, err := c.ServiceAccount(t.Context(), "default", "nobody")
	must(t, err)
	addr := c.FreeAddr()
	b := c.StartBerth(cluster.BerthOptions{Args: append(cluster.SecureServing(addr), "--tls-min-version=VersionTLS13")})
	b.WaitReady()

	url := "https://" + addr
	for _, route := range []string{"/healthz", "/livez", "/readyz"} {
		get(t, url+route, "", http.StatusOK)
	}
	for _, route := range []string{"/metrics", "/metrics/resources", "/debug/pprof/heap", "/debug/pprof/profile", "/debug/pprof/trace"} {
		get(t, url+route, "", http.StatusUnauthorized)
	}
	get(t, url+"/metrics", "no-such-token", http.StatusUnauthorized)
	get(t, url+"/metrics", nobody.Config.BearerToken, http.StatusForbidden)
	wantText(t, get(t, url+"/metrics", scraper.Config.BearerToken, http.StatusOK), "scheduler_pending_pods")
	get(t, url+"/metrics/resources", scraper.Config.BearerToken, http.StatusForbidden)
	if _, _, err := fetch(t.Context(), url+"/healthz", "", &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12}); err == nil { //nolint:gosec // it must be refused
		t.Error("TLS 1.2 was served")
	}

	reviews := `rest_client_request_duration_seconds_count{host="` + strings.Trim(strings.TrimPrefix(c.Config.Host, "https://"), "/") + `",verb="POST"}`
	before := metric(t, b, reviews)
	for range 20 {
		get(t, url+"/metrics", scraper.Config.BearerToken, http.StatusOK)
	}
	if asked := metric(t, b, reviews) - before; before <= 0 || asked > 4 {
		t.Errorf("20 scrapes took %v reviews after %v", asked, before)
	}
}

func TestOnlyTheGivenKeyExchangesAreAccepted(t *testing.T) {
	c := cluster.New(t)
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	b := c.NewBerth(cluster.BerthOptions{Args: []string{"--tls-curve-preferences", "23,29",
		"--tls-cert-file", c.WriteFile("tls.crt", string(chain)), "--tls-private-key-file", c.WriteFile("tls.key", string(key))}})
	b.Launch()
	b.WaitURL("https://" + b.Addr + "/readyz")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	for curve, accepted := range map[tls.CurveID]bool{tls.CurveP256: true, tls.X25519: true, tls.CurveP384: false} {
		client := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12, CurvePreferences: []tls.CurveID{curve}}
		_, _, err := fetch(t.Context(), "https://"+b.Addr+"/healthz", "", client)
		if (err == nil) != accepted {
			t.Errorf("%s: got %v, want accepted to be %t", curve, err, accepted)
		}
	}
}

func TestAGivenCertificateIsServedAndRenewed(t *testing.T) {
	c := cluster.New(t)
	certFile, keyFile := c.WriteFile("tls.crt", ""), c.WriteFile("tls.key", "")
	issue := func() *tls.Config {
		chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		must(t, err)
		must(t, errors.Join(os.WriteFile(certFile, chain, 0o600), os.WriteFile(keyFile, key, 0o600)))
		trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		trust.RootCAs.AppendCertsFromPEM(chain)
		return trust
	}
	first := issue()
	b := c.NewBerth(cluster.BerthOptions{Args: []string{"--tls-cert-file", certFile, "--tls-private-key-file", keyFile, "--profiling=false"}})
	b.Launch()
	b.WaitURL("https://" + b.Addr + "/readyz")
	served := func(trust *tls.Config) bool {
		_, _, err := fetch(t.Context(), "https://"+b.Addr+"/healthz", "", trust)
		return err == nil
	}
	if !served(first) {
		t.Error("the given certificate is not served")
	}
	second := issue()
	if !served(second) || served(first) {
		t.Error("the renewed certificate is not served")
	}
	must(t, os.WriteFile(keyFile, nil, 0o600))
	if !served(second) {
		t.Error("half a renewal took the listener down")
	}
	get(t, "https://"+b.Addr+"/debug/pprof/heap", "", http.StatusNotFound)
}
