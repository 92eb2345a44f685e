package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// Census writes the named tables of a cluster, or all that have rows if none is named.
func Census(w io.Writer, c *census.Census, at *store.Moment, tables []string, limit int) error {
	p := screen.New(w)
	count := c.Count
	placed := words.Plural(count.Placed, "pod") + " placed"
	if count.Finished > 0 {
		placed += fmt.Sprintf(", %d finished", count.Finished)
	}
	summary := fmt.Sprintf("%s, %s, %d pending, %s.", words.Plural(len(c.Nodes), "node"), placed, count.Pending, words.Plural(len(c.Decisions), "open decision"))
	if at != nil {
		summary = fmt.Sprintf("At %s: %s", at, summary)
	}
	p.Paragraph(screen.Bold, summary)
	if len(c.Nodes) > 1 {
		printRoom(p, census.RoomOf(c.Nodes))
	}
	show := func(name, title string, rows int, table *screen.Table) {
		named := slices.Contains(tables, name)
		if named && rows == 0 {
			p.Heading(title + ": none")
		} else if named || len(tables) == 0 && rows > 0 {
			p.Heading(title)
			p.Table(table)
			printRest(p, rows, limit, "'berth state "+name+"' lists them all")
		}
	}
	nodes, title := c.Nodes, "Nodes"
	if limit > 0 && len(nodes) > limit {
		nodes = slices.Clone(nodes)
		title = "Nodes, fullest first"
		slices.SortStableFunc(nodes, func(a, b census.Node) int { return cmp.Compare(b.Fullness(), a.Fullness()) })
	}
	show("nodes", title, len(nodes), nodeUseTable(firstRows(nodes, limit)))
	show("pods", "Pods", len(c.Pods), placedTable(firstRows(c.Pods, limit)))
	show("pending", "Pending pods", len(c.Pending), pendingTable(firstRows(c.Pending, limit)))
	show("groups", "Groups", len(c.Groups), groupTable(firstRows(c.Groups, limit)))
	show("decisions", "Open decisions", len(c.Decisions), openTable(firstRows(c.Decisions, limit)))
	show("devices", "Devices in use", len(c.Devices), deviceTable(firstRows(c.Devices, limit)))
	return p.Flush()
}

func printRoom(p *screen.Page, room *census.Room) {
	if room.Unusable.Nodes == 0 {
		p.Paragraph(screen.Plain, "Requested: "+totalText(room.Usable, "free")+".")
		return
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(room.Unusable.Reasons)) {
		reasons = append(reasons, fmt.Sprintf("%d %s", room.Unusable.Reasons[reason], reason))
	}
	p.Paragraph(screen.Plain, fmt.Sprintf("Requested on %s: %s.", words.Plural(room.Usable.Nodes, "usable node"), totalText(room.Usable, "free")))
	p.Paragraph(screen.Warn, fmt.Sprintf("On %s (%s): %s.",
		words.Plural(room.Unusable.Nodes, "unusable node"), strings.Join(reasons, ", "), totalText(room.Unusable, "out of use")))
}

// totalText words the use of each resource. rest is what to call the part that is not requested.
func totalText(total census.Total, rest string) string {
	var parts []string
	for _, sum := range total.Resources {
		if sum.Requested > 0 || sum.Name == corev1.ResourceCPU {
			parts = append(parts, fmt.Sprintf("%s %s, %s %s", sum.Name, useText(sum.ResourceUse), freeText(sum.Name, sum.Free), rest))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing")
}

// freeText rounds down, and requestsText up, so that a pod that misses never seems to fit.
func freeText(name corev1.ResourceName, free int64) string { return amountText(name, free, math.Floor) }

func useText(r scheduler.ResourceUse) string {
	text := amountText(r.Name, r.Requested, math.Round) + "/" + amountText(r.Name, r.Allocatable, math.Round)
	if r.Allocatable > 0 {
		text += fmt.Sprintf(" (%d%%)", int(100*float64(r.Requested)/float64(r.Allocatable)))
	}
	return text
}

// amountText rounds bytes to a tenth of their unit. The JSON is exact.
func amountText(name corev1.ResourceName, value int64, round func(float64) float64) string {
	if name == corev1.ResourceCPU {
		return strconv.FormatFloat(float64(value)/1000, 'f', -1, 64)
	}
	if !census.InBytes(name) {
		return strconv.FormatInt(value, 10)
	}
	scaled := float64(value)
	units := []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
	for scaled >= 1024 {
		scaled /= 1024
		units = units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(round(10*scaled)/10, 'f', 1, 64), ".0") + units[0]
}

func requestsText(requests map[corev1.ResourceName]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		parts = append(parts, string(name)+" "+amountText(name, requests[name], math.Ceil))
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func nodeUseTable(nodes []census.Node) *screen.Table {
	t := screen.NewTable("NODE", "PODS", "CPU", "FREE", "MEMORY", "FREE", "OTHER").AlignRight(1, 2, 3, 4, 5)
	for _, node := range nodes {
		cpu, memory := []string{"-", "-"}, []string{"-", "-"}
		style := screen.Plain
		var other []string
		for _, r := range node.Resources {
			switch free := freeText(r.Name, census.Free(r)); {
			case r.Name == corev1.ResourceCPU:
				cpu = []string{useText(r), free}
			case r.Name == corev1.ResourceMemory:
				memory = []string{useText(r), free}
			case r.Requested > 0 || r.Name != corev1.ResourceEphemeralStorage:
				other = append(other, fmt.Sprintf("%s %s with %s free", r.Name, useText(r), free))
			}
		}
		if node.Unusable != "" {
			style = screen.Warn
		}
		if node.Unusable == census.NotReady {
			other = append(other, census.NotReady)
		}
		if node.Cordoned {
			other = append(other, census.Cordoned)
		}
		for _, taint := range node.Taints {
			other = append(other, "taint "+taint)
		}
		t.Row(style, node.Name, fmt.Sprintf("%d/%d", node.Pods, node.MaxPods), cpu[0], cpu[1], memory[0], memory[1], strings.Join(other, ", "))
	}
	return t
}

func placedTable(pods []census.Pod) *screen.Table {
	t := screen.NewTable("POD", "NODE", "STATUS", "PRIORITY", "REQUESTS").AlignRight(3)
	for _, pod := range pods {
		t.Row(screen.Plain, pod.String(), cmp.Or(pod.Node, "-"), pod.Status, strconv.Itoa(int(pod.Priority)), requestsText(pod.Requests))
	}
	return t
}

func pendingTable(pods []census.Pending) *screen.Table {
	t := screen.NewTable("POD", "WAITING", "PRIORITY", "REASON").AlignRight(1, 2)
	for _, pod := range pods {
		reason := pod.Reason
		if pod.NominatedNode != "" {
			reason = "nominated to " + pod.NominatedNode + "; " + reason
		}
		if pod.HeldNode != "" {
			reason = "room is held on " + pod.HeldNode + "; " + reason
		}
		t.Row(screen.Plain, pod.String(), words.Wait(pod.WaitSeconds), strconv.Itoa(int(pod.Priority)), reason)
	}
	return t
}

func openTable(decisions []census.Decision) *screen.Table {
	t := screen.NewTable("DECISION", "AGE", "ACTION", "POD", "NODE", "AWAITS", "HOLDS").AlignRight(0, 1)
	for _, d := range decisions {
		awaits := "its outcome"
		if d.Result != 0 {
			awaits = "sight of its writes"
		} else if d.Withdrawn {
			awaits = "its withdrawal"
		}
		t.Row(screen.Plain, strconv.FormatUint(d.Sequence, 10), words.Seconds(d.AgeSeconds), d.Action.String(), d.Pod.String(), cmp.Or(d.Node, "-"), awaits, strings.Join(d.Holds, ", "))
	}
	return t
}

func deviceTable(uses []scheduler.DeviceUse) *screen.Table {
	t := screen.NewTable("DEVICE", "NODE", "CLAIM", "REQUEST", "PODS")
	for _, use := range uses {
		users := lists.Map(use.Pods, func(pod eventlog.Key) string { return pod.Name })
		text := cmp.Or(strings.Join(users, ", "), "-")
		if use.ReservedBy != 0 {
			text += fmt.Sprintf(" (reserved by decision %d)", use.ReservedBy)
		}
		if use.AdminAccess {
			text += " (admin access)"
		}
		if use.Share != "" {
			text += " (shared)"
		}
		t.Row(screen.Plain, use.Device, cmp.Or(use.Node, "-"), use.Claim.String(), use.Request, text)
	}
	return t
}
