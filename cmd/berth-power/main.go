// Berth-power is an example of a custom build: all of berth, and the plugin PowerBudget.
package main

import (
	"github.com/berth-scheduler/berth/cmd/cli"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

func main() {
	power := plugin.Define("PowerBudget", newPowerBudget)
	power.Annotations = []string{wattsKey}
	power.Weight = 2
	cli.Main(scheduler.Registry{}.With(power))
}
