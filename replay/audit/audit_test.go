package audit

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
)

// europe begins a log with a European node n1 and a namespace shop. Its last event is number 4.
func europe(t *testing.T) *history {
	h := newHistory(t)
	h.epoch(2)
	h.put(newNode("n1", region, "eu-west"))
	h.put(newNamespace("shop"))
	h.synced()
	return h
}

func expectFindings(t *testing.T, r *Report, want ...string) {
	t.Helper()
	var got []string
	for _, f := range slices.Concat(r.Violations, r.Unknown) {
		line := fmt.Sprintf("%s %s %d-%d: %s", f.Pod.Name, f.Result, f.From.Seq, f.To.Seq, f.Cause)
		if f.EndedBy != nil {
			line += " until " + f.EndedBy.String()
		}
		if f.Reason != "" {
			line += " because " + f.Reason
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
}

func TestCausesNameOnlyProvedAuthors(t *testing.T) {
	h := europe(t)
	h.manager = "kubelet"
	h.put(newNode("n2", "pci", "true"))
	web := newPod("shop", "web", "")
	h.put(web)
	h.schedule(web, "n2")
	h.put(newNode("n2"))
	h.put(newPod("shop", "job", ""))
	h.manager = "kubectl-label"
	h.put(newNamespace("shop", "pci", "true"))
	job := newPod("shop", "job", "n1")
	h.put(job)
	job.Status.Phase = corev1.PodFailed
	h.put(job)
	h.delete(web)

	expectFindings(t, run(t, h.source(), exampleRules(t)[:1], "", ""),
		`web violated 9-10: binding of Pod shop/web by Berth's decision 7 (event 9) until relabelling of Node n2 (event 10; labels["pci"]: "true" -> <none>)`,
		`web violated 12-15: relabelling of Namespace shop by kubectl-label (event 12; labels["pci"]: <none> -> "true") until deletion of Pod shop/web (event 15)`,
		`job violated 13-14: binding of Pod shop/job (event 13) until completion of Pod shop/job (event 14)`)
}

func TestAFailedDecisionIsNoAuthor(t *testing.T) {
	h := europe(t)
	web := newPod("shop", "web", "")
	h.put(web)
	decision := h.emit(&eventlog.Decision{Pod: eventlog.RefOf(web), Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: "n1"})
	h.emit(&eventlog.Outcome{Decision: decision, Pod: eventlog.KeyOf(web), Result: eventlog.ResultConflict})
	h.put(newPod("shop", "web", "n1"))
	db := newPod("shop", "db", "")
	h.put(db)
	h.schedule(db, "n1")

	rules := []*Rule{ruleOf(t, "pod.daemon")}
	byBerth := "db violated 12-12: binding of Pod shop/db by Berth's decision 10 (event 12)"
	expectFindings(t, run(t, h.source(), rules, "", ""), "web violated 8-12: binding of Pod shop/web (event 8)", byBerth)
	expectFindings(t, run(t, h.source(), rules, "12", ""), "web violated 11-12: already so when the stretch begins", byBerth)
}

func TestWhatHappensInAGapIsNotDatedOrAttributed(t *testing.T) {
	h := europe(t)
	h.put(newNode("n2", region, "us-east"))
	gone := newPod("shop", "gone", "n2")
	h.put(gone)
	h.put(newPod("shop", "web", "n1"))
	h.epoch(2)
	h.manager = "kubelet"
	h.delete(gone)
	h.put(newNode("n1", region, "us-east"))
	h.synced()

	expectFindings(t, run(t, h.source(), exampleRules(t)[2:], "", ""),
		`gone violated 6-7: binding of Pod shop/gone (event 6) until deletion of Pod shop/gone while nothing was recording (event 9)`,
		`web violated 11-11: relabelling of Node n1 while nothing was recording (event 10; labels["`+region+`"]: "eu-west" -> "us-east")`)
}

func TestMissingTimeIsUnknown(t *testing.T) {
	h := europe(t)
	h.put(newPod("shop", "web", "n1"))
	h.put(newPod("shop", "db", "n1"))
	h.put(newPod("shop", "cache", "n1"))
	h.epoch(2)
	h.synced()
	at := func(seq uint64, later time.Duration) string { return timeOf(seq).Add(later).Format(time.RFC3339Nano) }
	whole, slice := h.source(), h.export(6, 7)
	rules := exampleRules(t)
	if from := run(t, whole, rules, "", "").From; from.Seq != 4 {
		t.Errorf("the report begins at %s, before the cluster was read", from)
	}
	for want, r := range map[string]*Report{
		"":                         run(t, whole, rules, "", "7"),
		"nothing was recording":    run(t, whole, rules, "", ""),
		"last heard":               run(t, whole, rules, at(7, time.Millisecond), at(7, 2*time.Millisecond)),
		"still reading":            run(t, whole, rules, "", "3"),
		"the log begins then":      run(t, whole, rules, at(1, -time.Hour), "7"),
		"retention removed":        run(t, slice, rules, at(1, 0), ""),
		"the log has no later eve": run(t, slice, rules, "", at(7, time.Hour)),
	} {
		if r.OK != (want == "") || (r.Rules[0].Result == Unknown) == r.OK || !strings.Contains(strings.Join(r.Doubts, " "), want) {
			t.Errorf("want the doubt %q, got %s with %q", want, r.Result, r.Doubts)
		}
	}
}

func TestWhatARuleCannotSeeIsUnknown(t *testing.T) {
	const tens = "[0,1,2,3,4,5,6,7,8,9]"
	costly := fmt.Sprintf("cel.bind(s, '%s', %s.all(a, %[2]s.all(b, %[2]s.all(c, s.contains(s)))))", strings.Repeat("x", 1000), tens)
	for _, test := range []struct {
		expression string
		prepare    func(*history)
		reason     string
	}{
		{expression: "!has(node.labels.pci)", prepare: func(h *history) { h.delete(newNode("n1")) }, reason: "Node does not exist"},
		{expression: "!('pci' in namespaceObject.labels)", prepare: func(h *history) { h.delete(newNamespace("shop")) }, reason: "Namespace does not exist"},
		{expression: "!pod.?labels.?pci.hasValue()", prepare: func(h *history) { h.putSummary(newPod("shop", "big", "n1")) }, reason: "summary"},
		{expression: "neighbours.all(p, !has(p.labels))", prepare: func(h *history) { h.putSummary(newPod("shop", "big", "n1")) }, reason: "summary"},
		{expression: "!pod.hostPath", prepare: func(h *history) { h.epoch(1); h.synced() }, reason: "did not record pod.hostPath"},
		{expression: "pod.labels.app == 'web'", prepare: func(*history) {}, reason: "no such key: app"},
		{expression: costly, prepare: func(*history) {}, reason: "cost limit"},
	} {
		h := europe(t)
		h.put(newPod("shop", "web", "n1"))
		test.prepare(h)
		r := run(t, h.source(), []*Rule{ruleOf(t, test.expression)}, "", "")
		if r.Result != Unknown || len(r.Unknown) != 1 || !strings.Contains(r.Unknown[0].Reason, test.reason) {
			t.Errorf("%.60s: want one unknown for %q, got %s with %+v", test.expression, test.reason, r.Result, r.Unknown)
		}
	}
}

// Each expression is true of the first node and pod, and false once the change is made.
func TestEveryWayOfReadingAFieldSeesItChange(t *testing.T) {
	type subjects struct {
		*corev1.Pod
		node *corev1.Node
	}
	relabel := func(o subjects) { o.Labels["app"] = "db" }
	for expression, change := range map[string]func(subjects){
		"pod.labels['app'] == 'web'":                                   relabel,
		"pod.labels[?'app'].orValue('') == 'web'":                      relabel,
		"pod.?labels.app == optional.of('web')":                        relabel,
		"pod.labels['a' + 'pp'] == 'web'":                              relabel,
		"pod.labels.all(k, pod.labels[k] != 'db')":                     relabel,
		"pod.labels == {'app': 'web'}":                                 relabel,
		"[pod][?0].labels.app.value() == 'web'":                        relabel,
		"cel.bind(p, pod, p.labels.app == 'web')":                      relabel,
		"(neighbours + [pod]).map(p, p.labels).all(l, l.app == 'web')": relabel,
		"pod.labels.app in node.labels":                                relabel,
		"!has(pod.runtimeClassName)":                                   func(o subjects) { o.Spec.RuntimeClassName = new("runc") },
		"!pod.mirror && pod.ownerKind == ''":                           func(o subjects) { o.OwnerReferences = ownedBy("Node", "n1") },
		"pod.phase != 'Running'":                                       func(o subjects) { o.Status.Phase = corev1.PodRunning },
		"pod.priority == 0":                                            func(o subjects) { o.Spec.Priority = new(int32(5)) },
		"pod.images.all(i, i.startsWith('ours/'))":                     func(o subjects) { o.Spec.Containers[0].Image = "theirs/web" },
		"pod.tolerations.all(t, t.key != '')":                          func(o subjects) { o.Spec.Tolerations = []corev1.Toleration{{Operator: "Exists"}} },
		"node.taints.exists(t, t.effect == 'NoSchedule')":              func(o subjects) { o.node.Spec.Taints[0].Effect = "NoExecute" },
		"pod.requests.cpu == 0.7 && pod.requests.cpu < 1":              func(o subjects) { o.Spec.Overhead = corev1.ResourceList{"cpu": resource.MustParse("1")} },
		"!('karpenter.sh/do-not-disrupt' in node.annotations)":         func(o subjects) { o.node.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": ""} },
	} {
		h := europe(t)
		o := subjects{Pod: newPod("shop", "web", "n1", "app", "web"), node: newNode("n1", "web", "")}
		o.Spec.Containers = []corev1.Container{{Image: "ours/web", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("700m")}}}}
		o.node.Spec.Taints = []corev1.Taint{{Key: "pci", Effect: "NoSchedule"}}
		h.put(o.node)
		before := h.put(o.Pod)
		change(o)
		h.put(o.node)
		h.put(o.Pod)
		r := run(t, h.source(), []*Rule{ruleOf(t, expression)}, "", "")
		if len(r.Unknown) > 0 || len(r.Violations) != 1 || r.Violations[0].From.Seq <= before {
			t.Errorf("%s: want one violation after event %d", expression, before)
			expectFindings(t, r)
		}
	}
}

func TestFollowKeepsTheMetrics(t *testing.T) {
	h := europe(t)
	h.put(newNode("n2", region, "us-east"))
	h.put(newPod("shop", "web", "n2"))
	h.put(newPod("shop", "job", "n2"))
	h.delete(newPod("shop", "job", "n2"))
	h.put(newPod("shop", "lost", "n3"))
	h.epoch(2)
	h.synced()

	rules := exampleRules(t)[2:]
	metrics := NewMetrics(rules)
	var got []UpdateType
	result, err := Follow(t.Context(), h.source(), rules, stretchOf(t, h.source(), "", ""), metrics, func(u Update) error {
		got = append(got, u.Type)
		return nil
	})
	must(t, err)
	if want := []UpdateType{UpdateBegan, UpdateBegan, UpdateEnded, UpdateBegan, UpdateDoubt, UpdateCaughtUp}; result != Violated || !slices.Equal(got, want) {
		t.Errorf("got %s after %v, want violated after %v", result, got, want)
	}
	response := httptest.NewRecorder()
	promhttp.HandlerFor(metrics.registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", http.NoBody))
	served := slices.DeleteFunc(strings.Split(strings.TrimSpace(response.Body.String()), "\n"), func(line string) bool { return line[0] == '#' })
	want := []string{
		"berth_audit_gaps_total 1", "berth_audit_in_gap 0", "berth_audit_sequence 11", `berth_audit_unknown{rule="stays-in-europe"} 1`,
		`berth_audit_violations{rule="stays-in-europe"} 1`, `berth_audit_violations_total{rule="stays-in-europe"} 2`,
	}
	if diff := cmp.Diff(want, served); diff != "" {
		t.Errorf("metrics (-want +got):\n%s", diff)
	}
	for _, line := range served {
		name := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '{' })[0]
		if !strings.Contains(referencePage(t), "`"+name+"`") {
			t.Errorf("%s is not documented", name)
		}
	}
}
