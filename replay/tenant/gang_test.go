package tenant

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

func TestAPodThatWaitsForItsGangIsToldSo(t *testing.T) {
	for name, c := range map[string]struct {
		minimum        int32 // 0 leaves the PodGroup out
		members, gated int
		want           string
	}{
		"too few":    {minimum: 3, members: 1, want: "It waits for its gang train, which needs 3 pods, and too few are ready."},
		"gated peer": {minimum: 2, members: 2, gated: 1, want: "It waits for its gang train, which needs 2 pods, and too few are ready."},
		"no room":    {minimum: 3, members: 3, want: "It waits for its gang train, which needs 3 pods; 2 fit."},
		"missing":    {members: 1, want: "It waits for its PodGroup train, which does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, node("n1", "2"))
			if c.minimum > 0 {
				group := &podgroup.CoschedulingPodGroup{}
				group.ObjectMeta = meta("shop", "train")
				group.Spec.MinMember = c.minimum
				h.Put(group)
			}
			for i := range c.members {
				member := pod("shop", fmt.Sprint("worker-", i), "1")
				member.Labels = map[string]string{podgroup.CoschedulingLabel: "train"}
				if i >= c.members-c.gated {
					member.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}}
				}
				h.Put(member)
			}
			h.schedule()
			e, err := h.ask(Namespace{Name: "shop", Created: founded}, "worker-0")
			h.check(err)
			if answer := strings.Join(e.Answer, " "); !strings.Contains(answer, c.want) {
				t.Errorf("the answer lacks %q: %s", c.want, answer)
			}
		})
	}
}
