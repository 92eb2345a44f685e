// Berth is a Kubernetes scheduler with a flight recorder.
package main

import (
	"github.com/berth-scheduler/berth/cmd/cli"
	"github.com/berth-scheduler/berth/scheduler"
)

func main() { cli.Main(scheduler.Registry{}) }
