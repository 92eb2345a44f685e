package tenant

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

func (h *history) expect(namespace Namespace, pod, phrase string) *Explanation {
	h.Helper()
	e, err := h.ask(namespace, pod)
	h.check(err)
	if answer := strings.Join(e.Answer, " "); !strings.Contains(answer, phrase) {
		h.Errorf("%s: the answer lacks %q: %s", pod, phrase, answer)
	}
	return e
}

func (h *history) expectNone(namespace Namespace, targets ...string) {
	h.Helper()
	for _, target := range targets {
		if e, err := h.ask(namespace, target); !errors.Is(err, ErrNotFound) {
			h.Errorf("%q gives %+v and %v", target, e, err)
		}
	}
}

func TestLookupsStayInTheNamespace(t *testing.T) {
	shop := Namespace{Name: "shop", Created: founded}
	h := newHistory(t, node("n1", "4"))
	h.schedule(pod("shop", "report", "3"))
	ledger := pod("bank", "ledger", "3")
	ledger.Spec.Priority = new(int32(1000))
	h.schedule(ledger)
	life := h.expect(shop, "report", "by a pod of higher priority in another namespace").Life
	for _, step := range life {
		if step.What == "preempted" || step.What == "chosen" {
			h.expect(shop, fmt.Sprint(step.Sequence), "Preempted from n1")
		}
	}
	binding := h.expect(Namespace{Name: "bank", Created: founded}, "ledger", "It preempted a pod in another namespace on n1").Sequence
	h.expectNone(shop, "ledger", "uid-ledger", "bank/ledger", "*", "", "0", "99999", fmt.Sprint(binding))
	h.expectNone(Namespace{Name: "*"}, "ledger")

	again := pod("shop", "report", "2")
	again.UID = "second"
	h.schedule(again)
	others := h.expect(shop, "report", "The nearest miss is n1 (lacks 1 cpu). With 1 less cpu it goes to n1.").Others
	if len(others) != 1 {
		t.Fatalf("the others are %+v", others)
	}
	h.expect(shop, string(others[0].UID), "Preempted from n1")
}

func TestAnEarlierNamespaceOfTheSameNameIsSomeoneElses(t *testing.T) {
	for _, apart := range []time.Duration{time.Hour, 0} { // with 0, only the log's order tells them apart
		first := Namespace{Name: "shop", UID: "first", Created: founded}
		second := Namespace{Name: "shop", UID: "second", Created: founded.Add(apart)}
		object := func(n Namespace) *corev1.Namespace {
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Name, UID: n.UID}}
		}
		podIn := func(n Namespace, name string) *corev1.Pod {
			p := pod(n.Name, name, "1")
			p.UID = n.UID + "-" + p.UID
			p.CreationTimestamp = metav1.NewTime(n.Created)
			return p
		}
		remove := func(h *history, name string) { h.Delete(eventlog.KindPod, eventlog.Key{Namespace: "shop", Name: name}) }
		h := newHistory(t, node("n1", "4"))
		// The watches may be in any order: a pod comes before its namespace, and another leaves after the next one came.
		h.schedule(podIn(first, "early"), object(first), podIn(first, "web"), podIn(first, "late"))
		remove(h, "early")
		h.expect(first, "early", "Deleted")
		remove(h, "web")
		h.Delete(eventlog.KindNamespace, eventlog.Key{Name: "shop"})
		h.expectNone(second, "early", "web", "late")
		h.schedule(object(second))
		remove(h, "late")
		h.schedule(podIn(second, "web"))
		h.expectNone(second, "early", "late", "first-uid-web")
		if others := h.expect(second, "web", "Bound to n1").Others; len(others) > 0 {
			t.Errorf("the others are %+v", others)
		}
	}
}
