package volumebinding

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	st "github.com/berth-scheduler/berth/scheduler/internal/storage/storagetest"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomRequirement(r *rand.Rand) corev1.NodeSelectorRequirement {
	e := corev1.NodeSelectorRequirement{
		Key:      pick(r, corev1.LabelHostname, corev1.LabelTopologyZone, "rack"),
		Operator: pick[corev1.NodeSelectorOperator](r, "In", "In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"),
	}
	switch e.Operator {
	case "In", "NotIn":
		e.Values = []string{pick(r, "0", "1", "2"), pick(r, "1", "3", "x")}
	case "Gt", "Lt":
		e.Values = []string{pick(r, "0", "1", "2")}
	default:
	}
	return e
}

func randomVolume(r *rand.Rand, name string) *corev1.PersistentVolume {
	pv := st.Volume(name, "disk", 1+r.IntN(6), "", "")
	terms := make([]corev1.NodeSelectorTerm, 1+r.IntN(2))
	for i := range terms {
		for range r.IntN(3) {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, randomRequirement(r))
		}
		if r.IntN(20) == 0 {
			terms[i].MatchFields = []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: "In", Values: []string{"1"}}}
		}
	}
	pv.Spec.NodeAffinity.Required.NodeSelectorTerms = terms
	pv.Labels = map[string]string{"tier": pick(r, "fast", "slow")}
	pv.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{pick(r, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany)}
	switch r.IntN(20) {
	case 0:
		pv.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	case 1:
		pv.Spec.VolumeAttributesClassName = new("gold")
	case 2:
		pv.DeletionTimestamp = new(metav1.Unix(1, 0))
	case 3:
		pv.Status.Phase = corev1.VolumeReleased
	case 4:
		pv.Spec.NodeAffinity = nil
	case 5:
		st.For(pick(r, "data", "other"), pv).Spec.ClaimRef.UID = pick(r, "", st.Ref("data").UID, "earlier")
	}
	return pv
}

// Given its volumes from the smallest up, the library's scan breaks ties as the index does.
func TestTheIndexFindsWhatKubernetesWould(t *testing.T) {
	for seed := range uint64(300) {
		r, w := rand.New(rand.NewPCG(seed, 0)), st.New(t)
		claim := st.Claim("data", "disk", 1+r.IntN(6))
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Selector = pick(r, nil, &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "fast"}})
		w.Put(st.Class("disk", ""), claim, st.Pod("db", "", "data"))
		var volumes []*corev1.PersistentVolume
		for i := range r.IntN(60) {
			volumes = append(volumes, randomVolume(r, fmt.Sprintf("pv%02d", i)))
			w.Put(volumes[i])
		}
		slices.SortStableFunc(volumes, func(a, b *corev1.PersistentVolume) int {
			return a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage())
		})
		for _, name := range []string{"0", "1", "2", "x"} {
			w.Put(st.Node(name, pick(r, "0", "1", "2")))
		}
		filter := new(plugin).PreFilter(w.Input("db")).Filter.(*cachingFilter)
		for _, node := range w.Nodes {
			var got, want string
			if filter.Check(node) == framework.Pass {
				var decision eventlog.Decision
				filter.Choose(node, &decision)
				got = decision.Volumes[0].Volume
			}
			if pv, err := volumehelpers.FindMatchingVolume(claim, volumes, node.Object, nil, true, true); err != nil {
				t.Fatal(err)
			} else if pv != nil {
				want = pv.Name
			}
			if got != want {
				t.Errorf("seed %d, node %s: got volume %q, want %q", seed, node.Name, got, want)
			}
		}
	}
}

// Claims with the same requirements resume each other's search.
func TestSeveralClaimsTakeWhatKubernetesWouldGiveThem(t *testing.T) {
	for seed := range uint64(200) {
		r, w := rand.New(rand.NewPCG(seed, 1)), st.New(t)
		var claims []*corev1.PersistentVolumeClaim
		var names []string
		for i := range 2 + r.IntN(5) {
			claim := st.Claim(fmt.Sprint("c", i), "disk", 1+i/2)
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{pick(r, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany)}
			claim.Spec.Selector = pick(r, nil, nil, &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "fast"}})
			claims, names = append(claims, claim), append(names, claim.Name)
			w.Put(claim)
		}
		var volumes []*corev1.PersistentVolume
		for i := range r.IntN(60) {
			volumes = append(volumes, randomVolume(r, fmt.Sprintf("pv%02d", i)))
			w.Put(volumes[i])
		}
		slices.SortStableFunc(volumes, func(a, b *corev1.PersistentVolume) int {
			return a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage())
		})
		w.Put(st.Class("disk", "disk.example.com"), st.Pod("db", "", names...), st.Node("1", "1"))

		var decision eventlog.Decision
		new(plugin).PreFilter(w.Input("db")).Filter.(*cachingFilter).Choose(w.Nodes[0], &decision)
		taken := map[string]*corev1.PersistentVolume{}
		for i, claim := range claims {
			pv, err := volumehelpers.FindMatchingVolume(claim, volumes, w.Nodes[0].Object, taken, true, true)
			if err != nil {
				t.Fatal(err)
			}
			var want string
			if pv != nil {
				want, taken[pv.Name] = pv.Name, pv
			}
			if got := decision.Volumes[i].Volume; got != want {
				t.Errorf("seed %d, claim %s: got volume %q, want %q", seed, claim.Name, got, want)
			}
		}
	}
}
