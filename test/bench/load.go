package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const loaders = 32

// Priority and fairness would ration a scheduler's requests by its name, and none is meant to be favoured.
var apiServerFlags = map[string]string{
	"enable-priority-and-fairness": "false", "max-requests-inflight": "0", "max-mutating-requests-inflight": "0",
}

// freshCluster starts a control plane that holds the workload, with its data in dir.
// The workload is created once; each run gets a copy of etcd's files.
func (b bench) freshCluster(ctx context.Context, dir string) (*cluster.ControlPlane, error) {
	loaded := filepath.Join(b.dir, "loaded")
	if _, err := os.Stat(loaded); err != nil {
		log.Printf("%s: creating %d nodes and a backlog of %d pods", b.name, len(b.nodes), len(b.backlog))
		plane, err := cluster.Start(ctx, cluster.Options{EtcdDir: loaded, APIServerFlags: apiServerFlags})
		if err != nil {
			return nil, err
		}
		if err := errors.Join(b.load(ctx, plane), plane.Stop()); err != nil {
			return nil, err
		}
	}
	if err := os.CopyFS(dir, os.DirFS(loaded)); err != nil {
		return nil, errors.Wrap(err, "copying etcd's data")
	}
	return cluster.Start(ctx, cluster.Options{EtcdDir: dir, APIServerFlags: apiServerFlags})
}

func (b bench) load(ctx context.Context, plane *cluster.ControlPlane) error {
	client, err := protobufClient(plane)
	if err != nil {
		return err
	}
	if err := plane.CreateObjects(ctx, b.classes...); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(loaders)
	for _, object := range b.objects() {
		group.Go(func() error {
			if createQuickly(ctx, client, object) {
				return nil
			}
			return plane.CreateObjects(ctx, object)
		})
	}
	return errors.WithStack(group.Wait())
}

// createQuickly takes the cheap way for the two kinds that come in thousands. What it cannot create is tried the patient way.
func createQuickly(ctx context.Context, client kubernetes.Interface, object runtime.Object) bool {
	var err error
	switch typed := object.(type) {
	case *corev1.Node:
		_, err = client.CoreV1().Nodes().Create(ctx, typed, metav1.CreateOptions{})
	case *corev1.Pod:
		_, err = client.CoreV1().Pods(typed.Namespace).Create(ctx, typed, metav1.CreateOptions{})
	default:
		return false
	}
	return err == nil
}

// protobufClient costs the shared cores less than JSON would.
func protobufClient(plane *cluster.ControlPlane) (kubernetes.Interface, error) {
	config := rest.CopyConfig(plane.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	return client, errors.WithStack(err)
}
