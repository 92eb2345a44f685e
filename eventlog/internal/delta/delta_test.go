package delta

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

const noLimit = 1 << 30

// largePod has labels that resemble each other, which misleads a search for matching blocks.
func largePod() *corev1.Pod {
	pod := &corev1.Pod{}
	pod.Name, pod.Labels = "large", map[string]string{}
	for i := range 5000 {
		pod.Labels[label(i)] = "the-same-value"
	}
	for i := range 200 {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: label(i)})
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: label(i)})
	}
	return pod
}

func label(i int) string { return fmt.Sprintf("example.com/label-%05d", i) }

func marshal(t testing.TB, pod *corev1.Pod) []byte {
	raw, err := pod.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestADeltaIsAboutTheSizeOfTheChange(t *testing.T) {
	old := marshal(t, largePod())
	for name, test := range map[string]struct {
		edit func(*corev1.Pod)
		most int
	}{
		"nothing":         {most: 8, edit: func(*corev1.Pod) {}},
		"a binding":       {most: 40, edit: func(p *corev1.Pod) { p.Spec.NodeName = "node-1" }},
		"a label added":   {most: 70, edit: func(p *corev1.Pod) { p.Labels[label(2500)+"x"] = "new" }},
		"an image":        {most: 50, edit: func(p *corev1.Pod) { p.Spec.Containers[100].Image = "other" }},
		"a list reversed": {most: 1000, edit: func(p *corev1.Pod) { slices.Reverse(p.Spec.Tolerations) }},
		"places far apart": {most: 100, edit: func(p *corev1.Pod) {
			p.Labels[label(0)], p.Labels[label(4999)], p.Status.Phase = "a", "b", corev1.PodRunning
		}},
		"half the labels removed": {most: 30, edit: func(p *corev1.Pod) {
			for i := 1000; i < 3500; i++ {
				delete(p.Labels, label(i))
			}
		}},
	} {
		pod := largePod()
		test.edit(pod)
		now := marshal(t, pod)
		delta := Make(old, now)
		got, err := Apply(old, delta, noLimit)
		if err != nil || !bytes.Equal(got, now) || len(delta) > test.most {
			t.Errorf("%s: %d bytes, want at most %d; restored = %t, %v", name, len(delta), test.most, bytes.Equal(got, now), err)
		}
	}
}

// message draws nested fields from so few values that two draws share much. Some of it is no protobuf.
func message(t *rapid.T, depth int) (raw []byte) {
	for range rapid.IntRange(0, 5).Draw(t, "fields") {
		value := []byte(rapid.SampledFrom([]string{"", "a", "a longer value", "another long value", "\x08\x01"}).Draw(t, "value"))
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			value = message(t, depth-1)
		}
		tag := rapid.SampledFrom([]byte{0x0a, 0x0a, 0x12, 0x12, 0x1a, 0x1a, 0x0b}).Draw(t, "tag")
		raw = append(append(raw, tag, byte(len(value))), value...)
	}
	return raw
}

func TestApplyUndoesMake(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shared := message(t, 2)
		old, now := slices.Concat(message(t, 2), shared, message(t, 1)), slices.Concat(message(t, 2), shared)
		got, err := Apply(old, Make(old, now), noLimit)
		if err != nil || !bytes.Equal(got, now) {
			t.Fatalf("got %x, want %x: %v", got, now, err)
		}
	})
}

func TestTheStoredFormat(t *testing.T) {
	// Copy 3 from 2 on and add "X"; go back 5 and copy 2.
	got, err := Apply([]byte("abcdefg"), []byte{4, 3, 1, 'X', 9, 2, 0}, noLimit)
	if err != nil || string(got) != "cdeXab" {
		t.Errorf("got %q, %v", got, err)
	}
	for name, delta := range map[string][]byte{
		"cut short":             {0, 1},
		"before the start":      {1, 1, 0},
		"past the end":          {2, 7, 0},
		"larger than the limit": {0, 7, 0, 13, 7, 0},
	} {
		if _, err := Apply([]byte("abcdefg"), delta, 10); err == nil {
			t.Errorf("a delta that is %s was accepted", name)
		}
	}
}

func BenchmarkMake(b *testing.B) {
	pod := largePod()
	old := marshal(b, pod)
	pod.Labels[label(2500)] = "changed"
	now := marshal(b, pod)
	b.SetBytes(int64(len(now)))
	for b.Loop() {
		Make(old, now)
	}
}
