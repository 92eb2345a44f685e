package render

import (
	"fmt"
	"path"
	"strconv"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// domainRows keeps the racks of a large cluster on one screen.
const domainRows = 8

var groupAPIs = map[eventlog.Kind]string{
	eventlog.KindPodGroup: "Kubernetes", eventlog.KindCoschedulingPodGroup: "coscheduling", eventlog.KindVolcanoPodGroup: "Volcano",
}

func groupTable(groups []census.Group) *screen.Table {
	t := screen.NewTable("GROUP", "API", "STATE", "MINIMUM", "PLACED", "PENDING", "REASON").AlignRight(3, 4, 5)
	for _, g := range groups {
		style := screen.Plain
		if g.State == census.GroupBelowMinimum {
			style = screen.Bad
		}
		t.Row(style, g.String(), groupAPIs[g.Kind], string(g.State), strconv.Itoa(g.Minimum), strconv.Itoa(g.Bound+g.Reserved), strconv.Itoa(g.Pending()), g.Reason)
	}
	return t
}

// printDomains writes the topology domains that were compared for a gang. g may be nil.
func printDomains(p *screen.Page, g *simulate.GroupPlacement, all bool) {
	if g == nil || g.TopologyKey == "" || len(g.Domains) == 0 {
		return
	}
	limit := domainRows
	if all {
		limit = 0
	}
	p.Heading(fmt.Sprintf("The gang %s needs %s in one %s; %s compared by free room", g.Group.Key, words.Plural(g.Minimum, "pod"), path.Base(g.TopologyKey), words.Plural(len(g.Domains), "domain")))
	t := screen.NewTable("DOMAIN", "NODES", "FIT", "RESULT").AlignRight(1, 2)
	t.Indent = "  "
	for _, d := range firstRows(explain.Domains(g), limit) {
		style := screen.Plain
		if d.Chosen {
			style = screen.Good
		}
		t.Row(style, d.Value, strconv.Itoa(d.Nodes), strconv.Itoa(d.Members), d.Result)
	}
	p.Table(t)
	printRest(p, len(g.Domains), limit, "--all lists them")
}
