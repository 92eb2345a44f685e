package manifest

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
	"pgregory.net/rapid"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawStorage(t *rapid.T) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(pick(t, "1Gi", "1024Mi", "2Gi", "3Gi"))}
}

func drawAccessModes(t *rapid.T) []corev1.PersistentVolumeAccessMode {
	return pick(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadOnlyMany})
}

func TestVolumeIndexAgreesWithASearchOfAllVolumes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var volumes []*corev1.PersistentVolume
		for i := range 40 {
			volumes = append(volumes, &corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("v", i), Labels: pick(t, nil, labels.Set{"a": "1"}, labels.Set{"a": "2", "b": ""})},
				Spec: corev1.PersistentVolumeSpec{
					Capacity: drawStorage(t), AccessModes: drawAccessModes(t), StorageClassName: pick(t, "", "fast"),
					ClaimRef: pick(t, nil, nil, nil, &corev1.ObjectReference{Name: fmt.Sprint("c", i/2)}),
				},
				Status: corev1.PersistentVolumeStatus{Phase: pick(t, corev1.VolumeAvailable, corev1.VolumeAvailable, corev1.VolumeReleased)},
			})
		}
		index := newVolumeIndex(volumes)
		for i := range 40 {
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", i)}, Spec: corev1.PersistentVolumeClaimSpec{
				Resources: corev1.VolumeResourceRequirements{Requests: drawStorage(t)}, AccessModes: drawAccessModes(t), StorageClassName: pick(t, nil, new("fast")),
			}}
			if text := pick(t, "", "", "a=1", "a in (1,2)", "b", "a notin (1)", "a,!b"); text != "" {
				claim.Spec.Selector, _ = metav1.ParseToLabelSelector(text)
			}
			waits := pick(t, false, false, true)
			accessible := slices.DeleteFunc(slices.Clone(volumes), func(pv *corev1.PersistentVolume) bool { return !volume.CheckAccessModes(claim, pv) })
			want, err := volume.FindMatchingVolume(claim, accessible, nil, nil, waits, true)
			if got := index.volumeFor(claim, waits); got != want || err != nil {
				t.Fatalf("claim %v got %v, want %v (%v)", claim, got, want, err)
			}
			if want != nil {
				want.Spec.ClaimRef = &corev1.ObjectReference{Name: claim.Name}
			}
		}
	})
}

type countingSelector struct {
	labels.Selector
	tries *int
}

func (s countingSelector) Matches(set labels.Labels) bool {
	*s.tries++
	return s.Selector.Matches(set)
}

func TestLabelIndexTriesOnlyWhatMeetsTheRarestRequirement(t *testing.T) {
	var index labelIndex
	for i := range 1000 {
		index.add(fmt.Sprint("ns", i%2), labels.Set{"all": "yes", "app": fmt.Sprint(i / 4), fmt.Sprint("own", i): ""})
	}
	for text, want := range map[string][]int{"all=yes,app=1": {4, 6}, "all,app in (2,0)": {0, 2, 8, 10}, "app!=1,own8": {8}, "app=none": nil} {
		selector, err := labels.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		tries := 0
		if got := index.matching("ns0", countingSelector{Selector: selector, tries: &tries}); !slices.Equal(got, want) || tries != len(want) {
			t.Errorf("%s matches %v after %d tries, want %v", text, got, tries, want)
		}
	}
}
