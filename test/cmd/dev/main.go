// Command dev is `make dev`: the services of docker-compose.yml as local processes, until Ctrl-C.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/compose"
)

func main() {
	dir := flag.String("dir", ".dev/cluster", "folder for the cluster's data, which is kept from run to run")
	freePorts := flag.Bool("free-ports", false, "use free ports instead of those in docker-compose.yml")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*dir, *freePorts); err != nil {
		log.Fatal(err)
	}
}

func run(dir string, freePorts bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := filepath.Abs(dir)
	if err != nil {
		return errors.WithStack(err)
	}
	fmt.Println("Starting etcd, kube-apiserver, NATS, Berth, its sealer and its web page...")
	stack, err := compose.Up(ctx, compose.Options{Dir: dir, KeepPorts: !freePorts})
	if errors.Is(err, syscall.EADDRINUSE) {
		return errors.Wrap(err, "a port is taken (make dev DEVFLAGS=-free-ports picks others)")
	} else if err != nil {
		return err
	}
	if stack.Wait(ctx, "samples") == nil {
		fmt.Printf(`
In another terminal:

  export KUBECONFIG=%[1]s/kubeconfig BERTH_FROM=nats://%[2]s BERTH_NATS_NKEY=%[1]s/nats.nk
  kubectl get pods -o wide
  bin/berth explain checkout
  bin/berth verify --from %[1]s/volumes/archive/archive --key %[1]s/volumes/credentials/seal.key.pub

Web page:  http://%[3]s (its token is in %[1]s/ui-token)
Output:    %[4]s

Ctrl-C stops everything. Remove %[1]s to start afresh.
`, dir, stack.Addr("nats"), stack.Addr("ui"), stack.LogDir())
		// Down reports whatever failure ends the wait.
		_ = stack.Wait(ctx, "berth")
	}
	fmt.Println("Stopping...")
	return stack.Down()
}
