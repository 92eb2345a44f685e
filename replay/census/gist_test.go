package census

import "testing"

func TestGist(t *testing.T) {
	for message, want := range map[string]string{
		"0/9 nodes are available: 2 Too many pods, 7 Insufficient nvidia.com/gpu. preemption: 0/9 nodes are available: 9 No.": "Insufficient nvidia.com/gpu · Too many pods",
		"0/12 nodes are available: 1 Insufficient nvidia.com/gpu, 11 Too many pods.":                                          "Insufficient nvidia.com/gpu · Too many pods",
		`0/4 nodes are available: persistentvolumeclaim "data" not found.`:                                                    `persistentvolumeclaim "data" not found`,
		"no attempt on record; it would fit on n1":                                                                            "no attempt on record",
		"being deleted": "being deleted",
	} {
		if got := Gist(message); got != want {
			t.Errorf("Gist(%q) = %q", message, got)
		}
	}
}
