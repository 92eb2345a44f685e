package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"reflect"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// putsPerTransaction is the most that etcd allows by default.
const putsPerTransaction = 128

// loader writes objects straight into etcd, as the API server would store them. Creating them through the API server
// takes longer than scheduling them does. The API server learns of them through its watch, like any other change.
type loader struct {
	plane   *cluster.ControlPlane
	encoder *protobuf.Serializer
	kinds   map[reflect.Type]*loadedKind
	puts    []put
}

type loadedKind struct {
	kind     schema.GroupVersionKind
	resource schema.GroupVersionResource
	// managedFields are those that the API server would give the first object. All get them, so that each has its real size.
	managedFields []metav1.ManagedFieldsEntry
	last          eventlog.Object
}

// put is one write in a request to etcd's JSON gateway.
type put struct {
	Request struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

// load returns once the API server's caches hold the whole workload, so that filling them is part of no figure.
func (b bench) load(ctx context.Context, plane *cluster.ControlPlane) error {
	l := &loader{plane: plane, encoder: protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), kinds: map[reflect.Type]*loadedKind{}}
	for object := range b.Objects {
		if err := l.add(ctx, object); err != nil {
			return errors.Wrapf(err, "storing %T %s", object, object.GetName())
		}
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	for _, kind := range l.kinds {
		err := cluster.Poll(ctx, func() error {
			// Version 0 asks the cache, which gets the objects of a kind in the order that they were written.
			_, err := l.client(kind, kind.last).Get(ctx, kind.last.GetName(), metav1.GetOptions{ResourceVersion: "0"})
			return err
		})
		if err != nil {
			return errors.Wrap(err, "waiting for the API server's caches")
		}
	}
	return nil
}

func (l *loader) add(ctx context.Context, object eventlog.Object) error {
	kind, err := l.kindOf(ctx, object)
	if err != nil {
		return err
	}
	kind.last = object
	object.GetObjectKind().SetGroupVersionKind(kind.kind)
	object.SetCreationTimestamp(metav1.Now())
	object.SetManagedFields(kind.managedFields)
	var value bytes.Buffer
	if err := l.encoder.Encode(object, &value); err != nil {
		return errors.WithStack(err)
	}
	var p put
	p.Request.Key = []byte(path.Join("/registry", folderOf(kind.resource), object.GetNamespace(), object.GetName()))
	p.Request.Value = value.Bytes()
	l.puts = append(l.puts, p)
	if len(l.puts) < putsPerTransaction {
		return nil
	}
	return l.flush(ctx)
}

func folderOf(resource schema.GroupVersionResource) string {
	switch resource.Resource {
	case "nodes":
		return "minions"
	case "services":
		return "services/specs"
	default:
		return resource.Resource
	}
}

// kindOf has the API server validate the first object of each kind, in a dry run.
func (l *loader) kindOf(ctx context.Context, object eventlog.Object) (*loadedKind, error) {
	if known := l.kinds[reflect.TypeOf(object)]; known != nil {
		return known, nil
	}
	// Admission may need the objects before this one, such as its namespace.
	if err := l.flush(ctx); err != nil {
		return nil, err
	}
	manifest, err := cluster.Unstructured(object)
	if err != nil {
		return nil, err
	}
	kind := &loadedKind{kind: manifest.GroupVersionKind()}
	kind.resource, _ = meta.UnsafeGuessKindToResource(kind.kind)
	l.kinds[reflect.TypeOf(object)] = kind
	return kind, cluster.Poll(ctx, func() error {
		created, err := l.client(kind, object).Create(ctx, manifest, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			kind.managedFields = created.GetManagedFields()
		}
		return err
	})
}

func (l *loader) client(kind *loadedKind, object eventlog.Object) dynamic.ResourceInterface {
	return l.plane.Dynamic.Resource(kind.resource).Namespace(object.GetNamespace())
}

func (l *loader) flush(ctx context.Context) error {
	body, err := json.Marshal(map[string][]put{"success": l.puts})
	if err != nil {
		return errors.WithStack(err)
	}
	l.puts = l.puts[:0]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.plane.EtcdURL()+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return errors.WithStack(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.WithStack(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.Newf("etcd answered %s: %s", response.Status, reply)
	}
	return errors.WithStack(err)
}
