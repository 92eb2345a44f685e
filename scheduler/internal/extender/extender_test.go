package extender

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	configv1 "k8s.io/kube-scheduler/config/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	approved     = eventlog.ReplyApproved
	refused      = eventlog.ReplyRefused
	unresolvable = eventlog.ReplyUnresolvable
)

// fake replies to each verb with fixed JSON, to any other with 404, and keeps the requests.
type fake struct {
	url   string
	asked map[string]chan []byte
}

func serve(t *testing.T, replies map[string]string) *fake {
	f, mux := &fake{asked: map[string]chan []byte{}}, http.NewServeMux()
	for verb, reply := range replies {
		asked := make(chan []byte, 8)
		f.asked[verb] = asked
		mux.HandleFunc("POST /"+verb, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			asked <- body
			_, _ = io.WriteString(w, reply)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL + "/"
	return f
}

func request[T any](t *testing.T, f *fake, verb string) (args T) {
	t.Helper()
	if len(f.asked[verb]) != 1 {
		t.Fatalf("%s was called %d times, want once", verb, len(f.asked[verb]))
	}
	if err := json.Unmarshal(<-f.asked[verb], &args); err != nil {
		t.Fatal(err)
	}
	return args
}

func newSet(t *testing.T, extenders ...configv1.Extender) *Set {
	t.Helper()
	s, err := New(extenders)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func pod(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)}}
}

func nodes(names ...string) (list []*corev1.Node) {
	for _, name := range names {
		list = append(list, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"k": "v"}}})
	}
	return list
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestInterested(t *testing.T) {
	gpu := corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	requests, limits := pod("a"), pod("b")
	requests.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: gpu}}}
	limits.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: gpu}}}
	e := &configv1.Extender{ManagedResources: []configv1.ExtenderManagedResource{{Name: "example.com/gpu"}}}
	equal(t, []bool{true, true, false, true},
		[]bool{Interested(e, requests), Interested(e, limits), Interested(e, pod("c")), Interested(&configv1.Extender{}, pod("c"))})
}

func TestFilterChainsAndScores(t *testing.T) {
	whole := serve(t, map[string]string{
		"filter": `{"Nodes":{"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}},{"metadata":{"name":"c"}}]},
			"FailedNodes":{"d":"busy","e":"busy"},"FailedAndUnresolvableNodes":{"e":"never"}}`,
		"score": `[{"Host":"a","Score":10},{"Host":"b","Score":1},{"Host":"d","Score":5}]`,
	})
	cached := serve(t, map[string]string{"filter": `{"nodenames":["b","a"]}`, "score": `[{"host":"b","score":2}]`})
	idle := serve(t, map[string]string{"filter": `{}`})
	s := newSet(t,
		configv1.Extender{URLPrefix: whole.url, FilterVerb: "filter", PrioritizeVerb: "score", Weight: 1},
		configv1.Extender{URLPrefix: idle.url, FilterVerb: "filter", ManagedResources: []configv1.ExtenderManagedResource{{Name: "x.io/y"}}},
		configv1.Extender{URLPrefix: cached.url, FilterVerb: "filter", PrioritizeVerb: "score", Weight: 3, NodeCacheCapable: true},
		configv1.Extender{URLPrefix: cached.url, PrioritizeVerb: "missing", Weight: 1},
	)
	asked := nodes("e", "d", "c", "b", "a")
	equal(t, &eventlog.Answer{Pod: eventlog.RefOf(pod("p")), Topic: eventlog.TopicFilter, Nodes: []eventlog.NodeAnswer{
		{Name: "a", Reply: approved, Score: 100},
		{Name: "b", Reply: approved, Score: 70},
		{Name: "c", Reply: unresolvable},
		{Name: "d", Reply: refused, Reason: "busy"},
		{Name: "e", Reply: unresolvable, Reason: "never"},
	}}, s.Filter(t.Context(), pod("p"), asked))
	equal(t, nodes("e", "d", "c", "b", "a"), asked)
	equal(t, *asked[0], request[extenderv1.ExtenderArgs](t, whole, "filter").Nodes.Items[0])
	equal(t, extenderv1.ExtenderArgs{Pod: pod("p"), NodeNames: &[]string{"c", "b", "a"}}, request[extenderv1.ExtenderArgs](t, cached, "filter"))
	equal(t, &[]string{"b", "a"}, request[extenderv1.ExtenderArgs](t, cached, "score").NodeNames)
	equal(t, 0, len(idle.asked["filter"]))
}

func TestFilterAsksNoMoreThanItNeeds(t *testing.T) {
	f := serve(t, map[string]string{"one": `{"NodeNames":["a"]}`, "none": `{}`, "unused": `[]`})
	for _, verbs := range [][2]string{{"one", ""}, {"none", "unused"}} {
		newSet(t,
			configv1.Extender{URLPrefix: f.url, FilterVerb: verbs[0], NodeCacheCapable: true},
			configv1.Extender{URLPrefix: f.url, FilterVerb: verbs[1], PrioritizeVerb: "unused", Weight: 1},
		).Filter(t.Context(), pod("p"), nodes("a", "b"))
	}
	equal(t, []int{1, 1, 0}, []int{len(f.asked["one"]), len(f.asked["none"]), len(f.asked["unused"])})
}

func TestFilterFailures(t *testing.T) {
	f := serve(t, map[string]string{
		"refuse": `{"Error":"100% wrong password hunter2"}`, "garbage": `<html>`, "stranger": `{"NodeNames":["z"]}`,
		"huge": `{"Error":"` + strings.Repeat("x", replySlack+4096) + `"}`, "wordy": `{"Error":"` + strings.Repeat("é", 9000) + `"}`,
	})
	for verb, want := range map[string]string{
		"missing":  "failed missing with extender at URL " + f.url + "missing, code 404",
		"refuse":   "100% wrong password xxxxx",
		"garbage":  "reading the reply: invalid character",
		"stranger": `claims a filtered node "z"`,
		"huge":     "the reply is longer than 16 MiB",
		"wordy":    "é ...",
	} {
		t.Run(verb, func(t *testing.T) {
			e := configv1.Extender{URLPrefix: strings.Replace(f.url, "//", "//admin:hunter2@", 1), FilterVerb: verb, NodeCacheCapable: true, HTTPTimeout: metav1.Duration{Duration: time.Minute}}
			got := newSet(t, e).Filter(t.Context(), pod("p"), nodes("a"))
			if !strings.Contains(got.Error, want) || strings.Contains(got.Error, "admin") || len(got.Error) > 2*maxText || got.Nodes != nil {
				t.Errorf("got %.300v, want an error with %q", got, want)
			}
			e.Ignorable = true
			equal(t, []eventlog.NodeAnswer{{Name: "a", Reply: approved}}, newSet(t, e).Filter(t.Context(), pod("p"), nodes("a")).Nodes)
		})
	}
}

func TestTimeoutShowsNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	got := newSet(t, configv1.Extender{
		URLPrefix:  strings.Replace(server.URL, "//", "//admin:hunter2@", 1) + "?token=abc",
		FilterVerb: "filter", HTTPTimeout: metav1.Duration{Duration: 20 * time.Millisecond},
	}).Filter(t.Context(), pod("p"), nodes("a")).Error
	if !strings.HasPrefix(got, "failed filter with extender at URL "+server.URL+": ") || strings.Contains(got, "admin") || strings.Contains(got, "abc") {
		t.Errorf("got %q", got)
	}
}

func TestGivingUpIsNotConsent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := newSet(t, configv1.Extender{URLPrefix: serve(t, nil).url, FilterVerb: "f", PreemptVerb: "p", BindVerb: "b", Ignorable: true})
	reply, err := s.Bind(ctx, pod("p"), "a")
	equal(t, []bool{false, true, true, true}, []bool{
		reply.FallBack, err != nil,
		s.Filter(ctx, pod("p"), nodes("a")).Error != "",
		s.Preempt(ctx, pod("p"), candidates(), podsOn).Error != "",
	})
}

func candidates() []Candidate {
	return []Candidate{{"b", []*corev1.Pod{pod("b1")}, 0}, {"a", []*corev1.Pod{pod("a1")}, 1}}
}

func podsOn(node string) []*corev1.Pod { return []*corev1.Pod{pod(node + "1"), pod(node + "2")} }

func TestPreemptChains(t *testing.T) {
	f := serve(t, map[string]string{
		"whole": `{"NodeNameToMetaVictims":{"a":{"Pods":[{"UID":"a2"}],"NumPDBViolations":2}}}`,
		"brief": `{"NodeNameToMetaVictims":{"a":{"Pods":[{"UID":"a2"},{"UID":"a1"},{"UID":"a2"}],"NumPDBViolations":3}}}`,
	})
	s := newSet(t, configv1.Extender{URLPrefix: f.url, PreemptVerb: "whole"}, configv1.Extender{URLPrefix: f.url, PreemptVerb: "brief", NodeCacheCapable: true})
	equal(t, &eventlog.Answer{Pod: eventlog.RefOf(pod("p")), Topic: eventlog.TopicPreempt, Nodes: []eventlog.NodeAnswer{
		{Name: "a", Reply: approved, Victims: []eventlog.Ref{eventlog.RefOf(pod("a2")), eventlog.RefOf(pod("a1"))}, Violations: 3},
		{Name: "b", Reply: refused},
	}}, s.Preempt(t.Context(), pod("p"), candidates(), podsOn))
	equal(t, &extenderv1.Victims{Pods: []*corev1.Pod{pod("a1")}, NumPDBViolations: 1},
		request[extenderv1.ExtenderPreemptionArgs](t, f, "whole").NodeNameToVictims["a"])
	equal(t, map[string]*extenderv1.MetaVictims{"a": {Pods: []*extenderv1.MetaPod{{UID: "a2"}}, NumPDBViolations: 2}},
		request[extenderv1.ExtenderPreemptionArgs](t, f, "brief").NodeNameToMetaVictims)
}

func TestPreemptFailures(t *testing.T) {
	for _, tc := range []struct {
		victims, want string
		ifIgnorable   eventlog.Reply
	}{
		{`{"z":{"Pods":[{"UID":"z1"}]}}`, `node "z" which is not a candidate`, approved},
		{`{"a":{"Pods":[{"UID":"b1"}]}}`, "not found on that node", approved},
		{`{"a":{"Pods":[null]}}`, "no UID", approved},
		{`{"a":null}`, "at least one victim", refused},
	} {
		e := configv1.Extender{URLPrefix: serve(t, map[string]string{"p": `{"NodeNameToMetaVictims":` + tc.victims + `}`}).url, PreemptVerb: "p"}
		if got := newSet(t, e).Preempt(t.Context(), pod("p"), candidates(), podsOn); !strings.Contains(got.Error, tc.want) {
			t.Errorf("%s: got %+v, want an error with %q", tc.victims, got, tc.want)
		}
		e.Ignorable = true
		equal(t, tc.ifIgnorable, newSet(t, e).Preempt(t.Context(), pod("p"), candidates(), podsOn).Nodes[0].Reply)
	}
}

func TestABindingIsUnansweredOnlyIfItMayHaveArrived(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/proxy", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) })
	mux.HandleFunc("/fail", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	server := httptest.NewServer(mux)
	unanswered := func(verb string) bool {
		reply, err := newSet(t, configv1.Extender{URLPrefix: server.URL, BindVerb: verb}).Bind(t.Context(), pod("p"), "a")
		if err == nil {
			t.Errorf("%s succeeded", verb)
		}
		return reply.Unanswered
	}
	equal(t, []bool{true, true, false}, []bool{unanswered("drop"), unanswered("proxy"), unanswered("fail")})
	server.Close()
	equal(t, false, unanswered("nobody-listens"))
}

func TestBind(t *testing.T) {
	f := serve(t, map[string]string{"yes": `{}`, "no": `{"Error":"no GPU"}`})
	for _, tc := range []struct {
		verb                            string
		ignorable, fallBack, wantsError bool
	}{
		{"yes", false, false, false},
		{"no", false, false, true},
		{"no", true, true, false},
		{"missing", false, false, true},
		{"", false, true, false},
	} {
		s := newSet(t, configv1.Extender{URLPrefix: f.url, BindVerb: tc.verb, Ignorable: tc.ignorable})
		reply, err := s.Bind(t.Context(), pod("p"), "a")
		if reply != (BindReply{FallBack: tc.fallBack}) || (err != nil) != tc.wantsError || s.Binds(pod("p")) != (tc.verb != "") {
			t.Errorf("%+v: got %+v, %v", tc, reply, err)
		}
	}
	equal(t, extenderv1.ExtenderBindingArgs{PodName: "p", PodNamespace: "ns", PodUID: "p", Node: "a"}, request[extenderv1.ExtenderBindingArgs](t, f, "yes"))
}
