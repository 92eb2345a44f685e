// Command demo is `make demo`: Berth schedules examples/shop.yaml on a real control plane,
// which is then stopped, and the log alone explains and verifies what happened.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const scenario = "examples/shop.yaml"

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "berth-demo-")
	if err != nil {
		return errors.WithStack(err)
	}
	berth, err := tools.Build(ctx, "./cmd/berth", dir)
	if err != nil {
		return err
	}
	data := filepath.Join(dir, "data")

	fmt.Println("==> Starting etcd and kube-apiserver")
	plane, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(schedule(ctx, plane, berth, data), plane.Stop()); err != nil {
		return err
	}
	fmt.Println("\n==> Berth and the cluster are stopped. Only the log is left.")
	for _, args := range [][]string{{"explain", "checkout", "--from", data}, {"verify", "--from", data}} {
		fmt.Printf("\n$ berth %s\n", strings.Join(args, " "))
		output, err := process.Output(ctx, berth, args...)
		if err != nil {
			return err
		}
		fmt.Print(output)
	}
	fmt.Printf(`
The log is in %[1]s. Ask it more:

  export BERTH_FROM=%[1]s
  bin/berth explain report
  bin/berth replay --config examples/config/bin-packing.yaml
  bin/berth ui
`, data)
	return nil
}

func schedule(ctx context.Context, plane *cluster.ControlPlane, berth, data string) (err error) {
	addr, err := process.FreeAddr()
	if err != nil {
		return err
	}
	fmt.Println("==> Starting Berth")
	scheduler, err := process.Start(process.Spec{
		Path:    berth,
		Args:    []string{"run", "--kubeconfig", plane.Kubeconfig, "--data-dir", data, "--listen", addr},
		LogFile: filepath.Join(filepath.Dir(data), "berth.log"),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scheduler.Stop()) }()
	ctx, cancel := context.WithTimeout(ctx, cluster.Patience)
	defer cancel()
	if err := scheduler.WaitHTTP(ctx, "http://"+addr+"/readyz"); err != nil {
		return err
	}
	fmt.Printf("==> Creating the nodes and pods of %s\n\n", scenario)
	if err := create(ctx, plane); err != nil {
		return err
	}
	pods, err := answered(ctx, plane)
	if err != nil {
		return errors.Wrapf(err, "Berth's output ends:\n%s", scheduler.Tail(20))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POD\tNODE")
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			pod.Spec.NodeName = "pending: " + cluster.PendingMessage(&pod)
		}
		fmt.Fprintf(table, "%s\t%s\n", pod.Name, pod.Spec.NodeName)
	}
	return errors.WithStack(table.Flush())
}

func create(ctx context.Context, plane *cluster.ControlPlane) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	manifests, err := os.ReadFile(filepath.Join(root, scenario))
	if err != nil {
		return errors.WithStack(err)
	}
	objects, err := cluster.Decode(string(manifests))
	if err != nil {
		return errors.Wrap(err, scenario)
	}
	return plane.CreateObjects(ctx, objects...)
}

// answered waits until each pod is bound or has been told why not.
func answered(ctx context.Context, plane *cluster.ControlPlane) (pods []corev1.Pod, err error) {
	err = cluster.Poll(ctx, func() error {
		list, err := plane.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return errors.WithStack(err)
		}
		for _, pod := range list.Items {
			if pod.Spec.NodeName == "" && cluster.PendingMessage(&pod) == "" {
				return errors.Newf("pod %s has no answer", pod.Name)
			}
		}
		pods = list.Items
		return nil
	})
	return pods, err
}
