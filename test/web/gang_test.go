package web

import (
	"bytes"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestAWaitingGangShowsTheDomainsCompared(t *testing.T) {
	const examples, rack = "../../examples/gangs/", "example.com/rack"
	set, err := manifest.Read([]string{examples + "cluster.yaml", examples + "train.yaml"}, nil)
	check(t, err)
	check(t, set.Admit(nil))
	for _, object := range set.Objects {
		if labels := object.GetLabels(); labels[rack] == "r3" {
			labels[rack] = markup
		}
	}
	log, file := &eventlog.Memory{}, &bytes.Buffer{}
	_, err = simulate.Run(t.Context(), set.Objects, config.Default(scheduler.Registry{}.Catalog()), scheduler.Options{}, log)
	check(t, err)
	_, _, err = store.Export(t.Context(), log, file, 0, store.End)
	check(t, err)
	c := cluster.New(t)
	ui, url := startUI(t, c, "--from", c.WriteFile("gang.bundle", file.String()))
	b := newBrowser(t)

	b.open(printedLink(t, ui))
	b.follow("main a", "1 gang waiting")
	b.sees("#domains", "3 domains")

	b.visit(url + "/pending")
	b.follow("a.gang", "the gang ml/train")
	b.sees("#answer", "ml/train needs 4 pods; 3 fit. The other 1 lacks nvidia.com/gpu. Closest: rack r2 with 3.", "With one more node like r2-a")
	b.sees("#domains tr", "r243 of 4closest: Insufficient nvidia.com/gpu", "r142 of 4", markup+"22 of 4")
	b.inspect("gang")
	b.follow("td a", "train-")
	b.follow("a.gang", "the gang ml/train")
	b.sees("#domains", "3 domains of "+rack)

	b.visit(url + "/workload?kind=job&name=ml/train")
	b.sees(".card", "ml/train needs 4 pods; 3 fit.")
	b.follow("a.gang", "the gang ml/train")
	b.sees("#domains", "3 domains")
}
