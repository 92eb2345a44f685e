package replay_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// This reads the log in a data directory, which a running scheduler may be using, and makes its decisions again.
func ExampleVerify() {
	ctx := context.Background()
	dataDir := simulateOnePod(ctx)
	defer os.RemoveAll(dataDir)

	events, err := stream.ReadDir(ctx, dataDir)
	check(err)
	defer events.Close()

	// A scheduler with plugins of its own needs the same registry here. The zero Registry has the built-in ones.
	options := replay.VerifyOptions{Core: scheduler.Options{Registry: scheduler.Registry{}}}
	result, err := replay.Verify(ctx, events, options)
	check(err)
	if !result.OK {
		fmt.Println("the log is wrong:", result.Problem.Message)
		return
	}
	fmt.Println("decisions verified:", result.Decisions)
	// Output: decisions verified: 1
}

const onePod = `
apiVersion: v1
kind: Node
metadata: {name: small}
status: {capacity: {cpu: "2", memory: 4Gi, pods: "10"}}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {containers: [{name: web, image: web}]}
`

// simulateOnePod returns a new data directory, such as `berth simulate --data-dir` leaves.
func simulateOnePod(ctx context.Context) string {
	dataDir, err := os.MkdirTemp("", "berth-example-")
	check(err)
	manifests, err := manifest.Read([]string{"-"}, strings.NewReader(onePod))
	check(err)
	events, err := stream.Open(ctx, stream.Options{Dir: dataDir})
	check(err)
	_, err = simulate.Run(ctx, manifests.Objects, config.Default(config.Catalog{}), scheduler.Options{}, events)
	check(err)
	check(events.Close())
	return dataDir
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
