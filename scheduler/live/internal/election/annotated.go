package election

import (
	"context"
	"encoding/json"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// objects is the part of a typed client that a lock needs.
type objects[T metav1.Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// annotationLock keeps the record in an annotation of a ConfigMap or Endpoints, where older schedulers look for it.
type annotationLock[T metav1.Object] struct {
	client   objects[T]
	blank    T // has only the name
	last     T // as last read or written, so that an update is conditional
	identity string
}

func newAnnotationLock[T metav1.Object](client objects[T], blank T, identity string) *annotationLock[T] {
	return &annotationLock[T]{client: client, blank: blank, last: blank, identity: identity}
}

func (l *annotationLock[T]) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	object, err := l.client.Get(ctx, l.blank.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, nil, errors.WithStack(err)
	}
	l.last = object
	record := &resourcelock.LeaderElectionRecord{}
	raw := []byte(object.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey])
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, record); err != nil {
			return nil, nil, errors.Wrapf(err, "the annotation %s of %s", resourcelock.LeaderElectionRecordAnnotationKey, l.Describe())
		}
	}
	return record, raw, nil
}

func (l *annotationLock[T]) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(l.blank, record, func() (T, error) { return l.client.Create(ctx, l.blank, metav1.CreateOptions{}) })
}

func (l *annotationLock[T]) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if l.last.GetResourceVersion() == "" {
		return errors.Newf("%s was not read before it was written", l.Describe())
	}
	return l.write(l.last, record, func() (T, error) { return l.client.Update(ctx, l.last, metav1.UpdateOptions{}) })
}

func (l *annotationLock[T]) write(object T, record resourcelock.LeaderElectionRecord, send func() (T, error)) error {
	raw, err := json.Marshal(record)
	if err != nil {
		return errors.WithStack(err)
	}
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[resourcelock.LeaderElectionRecordAnnotationKey] = string(raw)
	object.SetAnnotations(annotations)
	written, err := send()
	if err == nil {
		l.last = written
	}
	return errors.WithStack(err)
}

func (l *annotationLock[T]) RecordEvent(string) {}
func (l *annotationLock[T]) Identity() string   { return l.identity }
func (l *annotationLock[T]) Describe() string {
	return l.blank.GetNamespace() + "/" + l.blank.GetName()
}
