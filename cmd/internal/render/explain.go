package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/words"
)

// These keep a story on one screen.
const (
	firstSteps = 3
	lastSteps  = 7
	otherPods  = 5
)

const eventTime = "2006-01-02T15:04:05.000Z"

// Story writes what became of a pod. reconfigured says that its decisions were recomputed with another configuration.
func Story(w io.Writer, s *explain.Story, view Detail, reconfigured bool) error {
	p := screen.New(w)
	printAnswer(p, s)
	if s.Fate == explain.Uncreated {
		return p.Flush()
	}
	if s.WhyNot != "" {
		p.Gap()
		p.Paragraph(screen.Bold, s.WhyNot)
	}
	if s.Gang != nil {
		printDomains(p, s.Gang.Placement, view.All)
	}
	p.Heading(identityText(s))
	printLife(p, s.Life, view.All)
	if e := s.Evidence; e != nil {
		p.Heading(attemptTitle(s, e))
		if e.Check == explain.Unrecorded && s.At != nil {
			p.Linef(screen.Faint, "  %s", explain.Recomputation)
		}
		printNodes(p, e.Placement, view)
	}
	printOthers(p, s, view.All)
	if note := checkText(s, reconfigured); note != "" {
		p.Gap()
		p.Paragraph(screen.Faint, note)
	}
	return p.Flush()
}

func printAnswer(p *screen.Page, s *explain.Story) {
	aboutPod := s.Answer
	for i, paragraph := range s.Openings() {
		if i > 0 {
			p.Gap()
		}
		p.Paragraph(screen.Bold, strings.Join(paragraph, " "))
		aboutPod = aboutPod[len(paragraph):]
	}
	switch {
	case len(aboutPod) == len(s.Answer):
		p.Paragraph(screen.Bold, s.Pod+": "+strings.Join(aboutPod, " "))
	case len(aboutPod) > 0:
		p.Gap()
		p.Paragraph(screen.Bold, strings.Join(aboutPod, " "))
	}
}

func identityText(s *explain.Story) string {
	facts := fmt.Sprintf("Requests %s; priority %d", s.Requests, s.Priority)
	if s.Owner != "" {
		facts += "; owner " + s.Owner
	}
	return facts + "; UID " + string(s.UID)
}

func printLife(p *screen.Page, life []explain.Step, all bool) {
	t := screen.NewTable().AlignRight(0)
	t.Indent = "  "
	hidden := len(life) - firstSteps - lastSteps
	for i, step := range life {
		if !all && hidden > 1 && i >= firstSteps && i < firstSteps+hidden {
			if i == firstSteps {
				t.Row(screen.Faint, "", "...", "", fmt.Sprintf("%d more steps (--all)", hidden))
			}
			continue
		}
		text := step.Text
		if step.Woken != "" {
			text = strings.TrimSuffix(text, ".") + "; woken by " + step.Woken
		}
		t.Row(stepStyle(step.What), strconv.FormatUint(step.Sequence, 10), step.Time.Format(eventTime), step.What, text)
	}
	p.Table(t)
}

func stepStyle(what string) screen.Style {
	switch what {
	case "bound":
		return screen.Good
	case "preempted", "failed", "error":
		return screen.Bad
	case "rejected", "displaced", "withdrawn":
		return screen.Warn
	}
	return screen.Plain
}

func attemptTitle(s *explain.Story, a *explain.Attempt) string {
	title := fmt.Sprintf("Decision %d", a.Sequence)
	switch {
	case s.At == nil:
		title = "Tried now"
	case a == s.Today:
		title = fmt.Sprintf("The nodes as of event %d", a.Sequence)
	case a.Verdict != nil:
		title = fmt.Sprintf("Verdict %d", a.Sequence)
	case a.Pod != s.Pod:
		title += ", for " + a.Pod
	}
	if len(a.Nodes) == 0 {
		return title + ": no node has a verdict"
	}
	ranking := explain.Rank(a.Nodes, "")
	title += fmt.Sprintf(": %d of %s feasible", len(ranking.Feasible), words.Plural(len(a.Nodes), "node"))
	if a.Group != nil && a.Node == "" && a.Group.Fit > 0 {
		title += ", with the members that fit in place"
	}
	if len(ranking.NotAsked) > 0 {
		title += fmt.Sprintf(", %d not asked about", len(ranking.NotAsked))
	}
	return title
}

func printOthers(p *screen.Page, s *explain.Story, all bool) {
	if len(s.Others) == 0 {
		return
	}
	title := "Other pods of this owner"
	if s.Others[0].String() == s.Pod {
		title = "Other pods of this name or owner (explain one by its UID)"
	}
	if s.Workload == nil && len(s.Openings()) > 0 {
		title = "Other members"
	}
	shown := firstRows(s.Others, rowLimit(otherPods, all))
	p.Heading(title)
	t := screen.NewTable()
	t.Indent = "  "
	for _, other := range shown {
		when := other.Time.Format(time.RFC3339)
		if s.At == nil {
			when = ""
		}
		t.Row(screen.Plain, other.Name, string(other.Fate), cmp.Or(other.Node, "-"), when, string(other.UID))
	}
	p.Table(t)
	if rest := len(s.Others) - len(shown) + s.MoreOthers; rest > 0 {
		p.Linef(screen.Faint, "  and %d more (--all, or --at for earlier ones)", rest)
	}
}

// checkText says how far the story can be trusted, and as of when it is told.
func checkText(s *explain.Story, reconfigured bool) string {
	if s.At == nil {
		return strings.Join(s.Notes, "; ")
	}
	a, note := &s.Attempt, ""
	if s.Evidence != nil && s.Evidence.Check != explain.Unrecorded && s.Evidence != s.Today {
		a = s.Evidence
	}
	how := "from the log"
	if reconfigured {
		how = "with the given configuration"
	}
	switch a.Check {
	case explain.Matched:
		note = fmt.Sprintf("Event %d was recomputed %s, and matches the record. ", a.Sequence, how)
	case explain.Differs:
		note = fmt.Sprintf("Event %d was recomputed %s, and DIFFERS from the record; the verdicts above are the recomputed ones. ", a.Sequence, how)
	case explain.Failed:
		note = fmt.Sprintf("Event %d could not be recomputed, so these are only the recorded facts. ", a.Sequence)
	case explain.Unrecorded:
	}
	if s.Fate == explain.Pending {
		note += "An attempt that repeats the last answer is not logged. "
	}
	return note + "As of " + s.At.String() + "."
}
