package recorder

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// noLimit is more than any namespace can write.
const noLimit = 1 << 60

// Known is what the log says so far.
type Known interface {
	// Lookup returns an object as it was last logged.
	Lookup(eventlog.Kind, eventlog.Key) (uid types.UID, version uint64, object []byte, ok bool)
	// Keys returns the keys of a kind's objects, sorted.
	Keys(eventlog.Kind) []eventlog.Key
	// Len returns the number of a kind's objects.
	Len(eventlog.Kind) int
	// Highest returns the highest version logged for a kind.
	Highest(eventlog.Kind) uint64
	// Awaits reports whether a new version must be logged even if its bytes are
	// the same, as for an unbound pod or a reserved volume.
	Awaits(eventlog.Kind, eventlog.Key) bool
	// Reserved reports whether an open decision holds an object.
	Reserved(eventlog.Kind, eventlog.Key) bool
}

// View is every object of one kind at one version.
type View struct {
	Kind     eventlog.Kind
	Version  uint64
	Restored bool          // a consistent read was older than what came before: etcd went back
	Absent   bool          // the kind is not served, or not wanted, so the view is empty
	Records  []trim.Record // in any order
}

// Reconciler logs the difference between the cluster and what is known. Each Epoch has its own.
type Reconciler struct {
	known Known
	emit  func(*eventlog.Observed)
	// completeTo has, for each reconciled kind, the version up to which the log is complete.
	completeTo map[eventlog.Kind]uint64
	limiter    *Limiter
}

// NewReconciler returns a Reconciler with no kind reconciled yet.
// emit must apply the event to known before it returns.
func NewReconciler(known Known, emit func(*eventlog.Observed)) *Reconciler {
	return &Reconciler{known: known, emit: emit, completeTo: map[eventlog.Kind]uint64{}, limiter: NewLimiter(noLimit, time.Now)}
}

// Limit makes the Reconciler hold changes back as the limiter says. emit must then charge the limiter for what is logged.
func (r *Reconciler) Limit(limiter *Limiter) { r.limiter = limiter }

// Release logs the held-back changes that the limit now allows, until full returns true.
// It returns false if it was too soon to look at them again.
func (r *Reconciler) Release(full func() bool) bool {
	return r.limiter.review(func(record *trim.Record) bool {
		if full() {
			return false
		}
		o := r.eventOf(record)
		o.Manager = "" // it may stand for many changes, by many clients
		r.emit(o)
		return true
	})
}

// Reconcile makes known equal to the view, deletions first. It refuses a view
// that is older than the log, unless etcd was restored.
func (r *Reconciler) Reconcile(view View) (ok bool) {
	if view.Version < r.known.Highest(view.Kind) && !view.Restored {
		return false
	}
	r.limiter.forgetKind(view.Kind)
	r.removeMissing(view)
	for _, record := range r.differing(view) {
		r.put(record)
	}
	r.completeTo[view.Kind] = view.Version
	return true
}

// Observe logs one change from a watch, unless a view or a later change covers it, or it alters nothing that is recorded.
// A record with no version is never taken to be late.
func (r *Reconciler) Observe(record trim.Record) {
	complete, reconciled := r.completeTo[record.Kind]
	if !reconciled || record.Version != 0 && record.Version <= complete {
		return
	}
	r.completeTo[record.Kind] = max(complete, record.Version)
	switch {
	case record.Deleted:
		r.observeDeletion(&record)
		r.limiter.forget(record.Kind, record.Key)
	case r.differs(&record):
		r.put(&record)
	case !record.Unbound:
		// The object is as the log has it again, so a version that was held back must not follow.
		r.limiter.forget(record.Kind, record.Key)
	}
}

func (r *Reconciler) observeDeletion(record *trim.Record) {
	uid, version, object, ok := r.known.Lookup(record.Kind, record.Key)
	switch {
	case !ok, uid != record.UID && record.Version <= version:
		return
	case uid == record.UID && record.Kind == eventlog.KindPod && changedBeforeDeletion(object, record.Object):
		r.put(record)
	}
	r.remove(record.Kind, eventlog.Ref{Key: record.Key, UID: uid}, record.Version)
}

func (r *Reconciler) removeMissing(view View) {
	if r.countKnown(view) == r.known.Len(view.Kind) {
		return
	}
	present := make(map[eventlog.Key]types.UID, len(view.Records))
	for i := range view.Records {
		present[view.Records[i].Key] = view.Records[i].UID
	}
	var gone []eventlog.Ref
	for _, key := range r.known.Keys(view.Kind) {
		uid, _, _, _ := r.known.Lookup(view.Kind, key)
		if now, ok := present[key]; !ok || now != uid {
			gone = append(gone, eventlog.Ref{Key: key, UID: uid})
		}
	}
	for _, ref := range gone {
		r.remove(view.Kind, ref, view.Version)
	}
}

// countKnown counts the view's objects that are known, which is far cheaper than finding those that it lacks.
func (r *Reconciler) countKnown(view View) (count int) {
	for i := range view.Records {
		if uid, _, _, ok := r.known.Lookup(view.Kind, view.Records[i].Key); ok && uid == view.Records[i].UID {
			count++
		}
	}
	return count
}

// differing returns the records to log: pods in order of arrival, so that a backlog keeps its order, and the rest by key.
func (r *Reconciler) differing(view View) []*trim.Record {
	type arrival struct {
		created int64
		version uint64
		record  *trim.Record
	}
	var arrivals []arrival
	for i := range view.Records {
		switch record := &view.Records[i]; {
		case !r.differs(record):
		case view.Kind == eventlog.KindPod:
			arrivals = append(arrivals, arrival{created: createdAt(record.Object), version: record.Version, record: record})
		default:
			arrivals = append(arrivals, arrival{record: record})
		}
	}
	slices.SortFunc(arrivals, func(a, b arrival) int {
		if order := cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.version, b.version)); order != 0 {
			return order
		}
		return a.record.Compare(b.record.Key)
	})
	records := make([]*trim.Record, len(arrivals))
	for i, a := range arrivals {
		records[i] = a.record
	}
	return records
}

func (r *Reconciler) differs(record *trim.Record) bool {
	uid, version, object, ok := r.known.Lookup(record.Kind, record.Key)
	switch {
	case !ok, uid != record.UID, !bytes.Equal(object, record.Object):
		return true
	case record.Version == 0, record.Version == version:
		return false
	}
	// A version goes down only after a restore of etcd. It must be logged, or the old one would look newer than every write to come.
	return record.Version < version || r.known.Awaits(record.Kind, record.Key)
}

func (r *Reconciler) put(record *trim.Record) {
	// The end of an earlier object of that name is never held back: it frees room.
	if uid, _, _, known := r.known.Lookup(record.Kind, record.Key); known && uid != record.UID {
		r.remove(record.Kind, eventlog.Ref{Key: record.Key, UID: uid}, record.Version)
	}
	o := r.eventOf(record)
	switch {
	case record.Unbound:
		admitted := r.limiter.admit(record, sizeOf(o))
		if !admitted {
			return
		}
	case Limits(record.Kind, record.Key) && r.limiter.Overdrawn(record.Namespace):
		r.putOverdrawn(record, o)
		return
	}
	r.limiter.forget(record.Kind, record.Key)
	r.emit(o)
}

// eventOf returns the event that logs a record. Any earlier object of that name must have been removed already.
func (r *Reconciler) eventOf(record *trim.Record) *eventlog.Observed {
	o := &eventlog.Observed{
		Kind: record.Kind, Op: eventlog.OpAdded, Ref: record.Ref, Version: record.Version, Manager: record.Manager, Object: record.Object,
	}
	if _, _, previous, known := r.known.Lookup(record.Kind, record.Key); known {
		o.Op = eventlog.OpChanged
		shorten(o, previous)
	}
	return o
}

// sizeOf is about what an event takes before compression.
func sizeOf(o *eventlog.Observed) int64 {
	names := len(o.Namespace) + len(o.Name) + len(o.UID) + len(o.Manager)
	return int64(names + cmp.Or(len(o.Delta), len(o.Object)))
}

func (r *Reconciler) remove(kind eventlog.Kind, ref eventlog.Ref, version uint64) {
	r.emit(&eventlog.Observed{Kind: kind, Op: eventlog.OpDeleted, Ref: ref, Version: version})
}

func createdAt(object []byte) int64 {
	var partial metav1.PartialObjectMetadata
	if err := partial.Unmarshal(object); err != nil {
		return 0
	}
	return partial.CreationTimestamp.Unix()
}

// changedBeforeDeletion reports whether a pod's final state says more than that it is being deleted.
func changedBeforeDeletion(known, final []byte) bool {
	return len(final) > 0 && !bytes.Equal(known, final) && !bytes.Equal(withoutDeletion(known), withoutDeletion(final))
}

func withoutDeletion(object []byte) []byte {
	var pod corev1.Pod
	if err := pod.Unmarshal(object); err != nil {
		return object
	}
	// A graceful deletion also raises the generation.
	pod.DeletionTimestamp = nil
	pod.Generation = 0
	if stripped, err := pod.Marshal(); err == nil {
		return stripped
	}
	return object
}
