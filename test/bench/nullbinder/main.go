// Command nullbinder binds pods to nodes in turn, with no check, no log and no Event. It can preempt as blindly.
// No scheduler can be faster, so its rate is the API server's own limit.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

const concurrency = 64

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the cluster")
	victims := flag.Int("victims", 0, "how many of a node's pods to preempt before each binding")
	flag.Parse()
	if *kubeconfig == "" {
		log.Fatal("--kubeconfig is needed")
	}
	log.Fatal(run(context.Background(), *kubeconfig, *victims))
}

func run(ctx context.Context, kubeconfig string, victims int) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return errors.WithStack(err)
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return errors.WithStack(err)
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return errors.WithStack(err)
	}
	var boundPods map[string][]*corev1.Pod
	if victims > 0 {
		boundPods, err = podsByNode(ctx, client)
		if err != nil {
			return err
		}
	}
	var binders errgroup.Group
	binders.SetLimit(concurrency)
	count := 0
	pods := coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
		if victims > 0 {
			options.FieldSelector = "spec.nodeName=" // the others have just been listed
		}
	})
	_, err = pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		pod, ok := object.(*corev1.Pod)
		if !ok || pod.Spec.NodeName != "" {
			return
		}
		binding := &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
			Target:     corev1.ObjectReference{Kind: "Node", Name: nodes.Items[count%len(nodes.Items)].Name},
		}
		count++
		binders.Go(func() error {
			if victims > 0 {
				node := binding.Target.Name
				if err := preempt(ctx, client, pod, node, boundPods[node][:victims]); err != nil {
					log.Fatalf("preempting for %s: %v", pod.Name, err)
				}
			}
			if err := client.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
				log.Fatalf("binding %s: %v", pod.Name, err)
			}
			return nil
		})
	}})
	if err == nil {
		pods.RunWithContext(ctx)
	}
	return errors.WithStack(err)
}
