package faultsim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// server is the model API server's storage. A stored object never changes.
type server struct {
	world   *world
	objects map[eventlog.Kind]map[eventlog.Key]eventlog.Object
	history []trim.Record // the write of version n is at n-1
	nudged  bool          // the controllers are about to run
	trimmer *trim.Trimmer

	provisionerIsSlow bool
}

func newServer(w *world) *server {
	s := &server{world: w, trimmer: w.planted.trimmer(), objects: map[eventlog.Kind]map[eventlog.Key]eventlog.Object{}}
	for _, kind := range w.kinds() {
		s.objects[kind] = map[eventlog.Key]eventlog.Object{}
	}
	return s
}

func tableOf[T eventlog.Object](s *server) map[eventlog.Key]eventlog.Object {
	var none T
	kind, _ := eventlog.KindOf(none)
	return s.objects[kind]
}

// find returns nil if there is no such object. Its name tells its namespace.
func find[T eventlog.Object](s *server, name string) T {
	table := tableOf[T](s)
	object, ok := table[eventlog.Key{Name: name}].(T)
	if !ok {
		object, _ = table[eventlog.Key{Namespace: namespaceOf(name), Name: name}].(T)
	}
	return object
}

func all[T eventlog.Object](s *server) (objects []T) {
	for _, key := range slices.SortedFunc(maps.Keys(tableOf[T](s)), eventlog.Key.Compare) {
		objects = append(objects, find[T](s, key.Name))
	}
	return objects
}

// edit stores a changed copy.
func edit[T interface {
	eventlog.Object
	DeepCopy() T
}](s *server, object T, change func(T)) T {
	object = object.DeepCopy()
	change(object)
	s.put(object)
	return object
}

func (s *server) create(object eventlog.Object) {
	if kind, _ := eventlog.KindOf(object); kind.Namespaced() {
		object.SetNamespace(namespaceOf(object.GetName()))
	}
	object.SetUID(types.UID(fmt.Sprint(object.GetName(), "@", len(s.history)+1)))
	object.SetCreationTimestamp(metav1.NewTime(s.world.clock()).Rfc3339Copy())
	s.put(object)
}

func (s *server) put(object eventlog.Object) {
	object.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	kind, _ := eventlog.KindOf(object)
	s.objects[kind][keyOf(object)] = object
	s.announce(object, false)
	if s.world.withGangs {
		s.world.notePrepared()
	}
}

func (s *server) remove(object eventlog.Object) {
	kind, _ := eventlog.KindOf(object)
	delete(s.objects[kind], keyOf(object))
	s.announce(object, true)
}

func (s *server) announce(object eventlog.Object, deleted bool) {
	w := s.world
	record, err := s.trimmer.Record(w.planted.onRecord(object))
	w.must(err)
	record.Version, record.Deleted = uint64(len(s.history)+1), deleted
	s.history = append(s.history, record)
	w.tell("version %d is %s %s, deleted %t", record.Version, record.Kind, record.UID, deleted)
	for _, r := range w.replicas {
		for _, x := range r.watches {
			if x.kind == record.Kind {
				x.notify()
			}
		}
	}
	if !s.nudged {
		s.nudged = true
		w.after(w.latency(), s.runControllers)
	}
}

// view is a list as it was at a version.
func (s *server) view(kind eventlog.Kind, version int) *recorder.View {
	latest := map[eventlog.Key]trim.Record{}
	for _, record := range s.history[:version] {
		if record.Kind == kind {
			latest[record.Key] = record
		}
	}
	maps.DeleteFunc(latest, func(_ eventlog.Key, r trim.Record) bool { return r.Deleted })
	return &recorder.View{Kind: kind, Version: uint64(version), Records: slices.Collect(maps.Values(latest))}
}
