package live_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/scheduler/live"
)

// A program that has a client and informers already can run Berth on them, with the log in a directory of its choice.
// With no Config, Berth serves the pods whose schedulerName is "berth".
func ExampleRun() {
	dir, err := os.MkdirTemp("", "berth")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	client := exampleCluster(func(binding *corev1.Binding) {
		fmt.Println(binding.Name, "is bound to", binding.Target.Name)
		stop()
	})

	// Run returns when ctx has ended and all that was decided is carried out.
	err = live.Run(ctx, live.Options{
		Client:    client,
		Informers: informers.NewSharedInformerFactory(client, 0),
		Storage:   stream.Options{Dir: dir},
		Logger:    slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: web is bound to large
}

// exampleCluster stands in for a real client. It has two nodes, and a pod that fits only the second.
func exampleCluster(bound func(*corev1.Binding)) kubernetes.Interface {
	node := func(name, cpu string) *corev1.Node {
		allocatable := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourcePods: resource.MustParse("110")}
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Allocatable: allocatable}}
	}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", UID: "web"},
		Spec: corev1.PodSpec{
			SchedulerName: "berth",
			Containers:    []corev1.Container{{Name: "web", Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}
	// Berth tells one cluster from another by the UID of this namespace.
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: "example"}}

	client := fake.NewClientset(system, node("small", "1"), node("large", "4"), pod)
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		binding, isBinding := action.(clienttesting.CreateAction).GetObject().(*corev1.Binding)
		if isBinding {
			bound(binding)
		}
		return isBinding, binding, nil
	})
	return client
}
