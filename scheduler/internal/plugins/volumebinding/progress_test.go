package volumebinding

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	st "github.com/berth-scheduler/berth/scheduler/internal/storage/storagetest"
)

func TestProgress(t *testing.T) {
	on := func(name, node string) *corev1.PersistentVolume {
		return st.Volume(name, "disk", 1, corev1.LabelHostname, node)
	}
	small := func() *corev1.PersistentVolumeClaim { return st.Claim("small", "disk", 1) }
	large := func() *corev1.PersistentVolumeClaim { return st.Claim("large", "disk", 9) }
	type objects = []eventlog.Object
	// The claim small takes the volume old, and one is to be made for large.
	for name, c := range map[string]struct {
		put     objects
		deleted eventlog.Object
		unseen  bool // the binder's versions are ahead of all that is observed
		ready   bool
		failure string
	}{
		"the writes are not seen yet":  {},
		"edits older than the writes":  {put: objects{on("old", "a"), large()}, unseen: true},
		"the writes are seen":          {put: objects{st.For("small", on("old", "a")), st.Selecting("a", large())}},
		"one of two claims is bound":   {put: objects{st.BoundTo("old", small())}},
		"the new volume is not seen":   {put: objects{st.BoundTo("old", small()), st.BoundTo("new", large())}},
		"both are bound":               {put: objects{st.BoundTo("old", small()), st.BoundTo("new", large()), on("new", "a")}, ready: true},
		"bound at an unlogged version": {put: objects{st.BoundTo("old", small()), st.BoundTo("new", large()), on("new", "a")}, unseen: true, ready: true},
		"the claimRef is removed":      {put: objects{on("old", "a")}, failure: `ClaimRef got reset for pv "old"`},
		"another claim got the volume": {put: objects{st.For("other", on("old", "a"))}, failure: `ClaimRef got reset for pv "old"`},
		"the provisioner gives up":     {put: objects{large()}, failure: `provisioning failed for PVC "large"`},
		"another node is selected":     {put: objects{st.Selecting("b", large())}, failure: `provisioning failed for PVC "large"`},
		"the claim is bound elsewhere": {
			put:     objects{on("far", "b"), st.BoundTo("far", small())},
			failure: `pv "far" node affinity doesn't match node "a": no matching NodeSelectorTerms`,
		},
		"the volume is deleted": {deleted: on("old", "a"), failure: `failed to check binding: persistentvolume "old" not found`},
		"the claim is deleted":  {deleted: large(), failure: `failed to check binding: persistentvolumeclaim "large" not found`},
		"the node is deleted":   {deleted: st.Node("a", ""), failure: `failed to get node "a": node "a" not found`},
		"the pod is deleted":    {deleted: st.Pod("db", ""), failure: `pod does not exist any more: pod "db" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			w := st.New(t)
			w.Put(st.Node("a", "east"), st.Class("disk", st.Driver), on("old", "a"), small(), large(), st.Pod("db", "", "large", "small"))
			version, decision := w.Bind("db", "a", new(plugin).PreFilter(w.Input("db")).Filter)
			if c.unseen {
				version += 100
			}
			if w.Put(c.put...); c.deleted != nil {
				w.Delete(c.deleted)
			}
			ready, failure := Progress(w.Cluster, decision, []eventlog.Write{
				{Kind: eventlog.KindPersistentVolume, Key: eventlog.Key{Name: "old"}, Version: version},
				{Kind: eventlog.KindPersistentVolumeClaim, Key: st.Ref("large").Key, Version: version},
			})
			if ready != c.ready || failure != c.failure {
				t.Errorf("got %t, %q; want %t, %q", ready, failure, c.ready, c.failure)
			}
		})
	}
}
