package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/shadow"
	"github.com/berth-scheduler/berth/replay/words"
)

// Shadow writes whether another scheduler really differs from Berth, and at most limit of the disagreements.
func Shadow(w io.Writer, s *shadow.Summary, limit int) error {
	p := screen.New(w)
	printConclusion(p, s)
	p.Gap()
	printAgreement(p, s)
	all := s.Disagreements()
	if len(all) == 0 {
		return p.Flush()
	}
	isReal := func(d *shadow.Disagreement) bool { return d.Cause == shadow.CauseReal }
	harmless := slices.DeleteFunc(slices.Clone(all), isReal)
	all = append(slices.DeleteFunc(all, func(d *shadow.Disagreement) bool { return !isReal(d) }), harmless...)
	t := screen.NewTable("EVENT", "TIME", "POD", "NODE", "VERDICT", "CAUSE", "WHY").AlignRight(0)
	for _, d := range firstRows(all, limit) {
		style := screen.Plain
		if isReal(d) {
			style = screen.Bad
		}
		verdict := string(d.Kind)
		if d.Kind == shadow.KindBinding {
			verdict = d.Agreement.String()
		}
		cause := strings.TrimSpace(string(d.Cause) + " " + d.Plugin)
		t.Row(style, fmt.Sprint(d.Sequence), d.Time.Format(time.RFC3339), d.Pod.String(), cmp.Or(d.Node, "-"), verdict, cause, whyItDisagrees(d))
	}
	p.Gap()
	p.Table(t)
	printRest(p, len(all), limit, "--limit 0 lists them all")
	p.Gap()
	p.Linef(screen.Faint, "'berth explain POD' shows every node's scores.")
	return p.Flush()
}

func printConclusion(p *screen.Page, s *shadow.Summary) {
	total := s.Sampling + s.Race + s.Real
	causes := fmt.Sprintf("Of %s, %d came from node sampling, %d from a race with changes not yet seen, and %d from a real difference.",
		words.Plural(total, "disagreement"), s.Sampling, s.Race, s.Real)
	switch {
	case s.Conclusion == shadow.Undecided:
		p.Paragraph(screen.Bold, "Nothing could be judged, so it is not known whether the schedulers differ.")
	case s.Conclusion == shadow.Different:
		p.Paragraph(screen.Bad, "Real difference: "+strings.Join(rulesOf(s.Differences), ", ")+".")
		p.Paragraph(screen.Plain, causes)
	case total == 0:
		p.Paragraph(screen.Bold, "No real difference.")
	default:
		p.Paragraph(screen.Bold, "No real difference.")
		p.Paragraph(screen.Plain, causes)
	}
	if s.Unjudged > 0 {
		p.Paragraph(screen.Plain, words.Plural(s.Unjudged, "answer")+" could not be judged.")
	}
	for _, d := range s.Differences {
		p.Gap()
		p.Paragraph(screen.Plain, ruleOf(d)+": "+differenceText(d))
	}
}

func rulesOf(differences []shadow.Difference) (rules []string) {
	for _, d := range differences {
		if !slices.Contains(rules, ruleOf(d)) {
			rules = append(rules, ruleOf(d))
		}
	}
	return rules
}

func ruleOf(d shadow.Difference) string {
	switch {
	case d.Plugin != "":
		return d.Plugin
	case d.Kind == shadow.KindBinding && d.Example.Agreement != eventlog.AgreementLower:
		return "pods that Berth cannot schedule"
	default:
		return "the other scheduler's filters"
	}
}

func differenceText(d shadow.Difference) string {
	example := fmt.Sprintf(" The first is %s (%s).", d.Example.Pod.Key, whyItDisagrees(d.Example))
	switch {
	case d.WeightChange != nil:
		return weightText(d.WeightChange) + " That accounts for " + words.Plural(d.Count, "binding") + "."
	case d.Kind == shadow.KindPending && d.Plugin == "":
		return "it left " + words.Plural(d.Count, "pod") + " pending that Berth would place." + example + " 'kubectl describe pod' shows its reason."
	case d.Kind == shadow.KindPending:
		return "it left " + words.Plural(d.Count, "pod") + " pending that Berth would make room for." + example
	case d.Kind == shadow.KindPreemption:
		return "it made " + words.Plural(d.Count, "preemption") + " that Berth would not make." + example
	case d.Example.Agreement == eventlog.AgreementLower && d.Plugin == "":
		return "it never gives such pods to some nodes that Berth scores highest, as if it had a filter that Berth's profile lacks. That accounts for " +
			words.Plural(d.Count, "binding") + "." + example
	case d.Example.Agreement == eventlog.AgreementLower:
		return words.Plural(d.Count, "pod") + " went to a node that this plugin scores too low to win." + example
	default:
		return words.Plural(d.Count, "pod") + " went to a node where Berth would not put them." + example
	}
}

func weightText(w *shadow.WeightChange) string {
	own := fmt.Sprintf("Berth's profile %s gives it the weight %d.", w.Profile, w.Weight)
	if w.Weight == 0 {
		own = fmt.Sprintf("Berth's profile %s does not score with it.", w.Profile)
	}
	switch {
	case w.LikelyWeight < 0:
		return "the other scheduler prefers the nodes that this plugin scores low, so compare its arguments."
	case w.LikelyWeight == 0:
		return "the other scheduler acts as if it did not score with this plugin. " + own
	default:
		return fmt.Sprintf("the other scheduler acts as if this plugin's weight were about %d. %s", w.LikelyWeight, own)
	}
}

func printAgreement(p *screen.Page, s *shadow.Summary) {
	if s.Agreement == nil {
		p.Paragraph(screen.Plain, fmt.Sprintf("No binding could be judged; %d seen.", s.Bindings))
	} else {
		judged := s.Bindings - s.Unknown
		percent := math.Floor(float64(1000*s.Top)/float64(judged)) / 10 // rounded down, so that 100% means all
		p.Paragraph(screen.Plain, fmt.Sprintf("%g%% agreement: %d of %s went to one of Berth's top-scored nodes (%d to the very node that Berth would have taken).",
			percent, s.Top, words.Plural(judged, "binding"), s.Same))
	}
	if len(s.Rest) > 0 {
		p.Paragraph(screen.Plain, fmt.Sprintf("%d went to a lower-scored node, %d to one that Berth's filters reject, and %d more could not be judged.", s.Lower, s.Infeasible, s.Unknown))
	}
	if s.Preemptions.Seen+s.Pending.Seen > 0 {
		p.Paragraph(screen.Plain, fmt.Sprintf("Berth agrees with %d of %s, and on %d of %s left pending.",
			s.Preemptions.Agreed, words.Plural(s.Preemptions.Seen, "preemption"), s.Pending.Agreed, words.Plural(s.Pending.Seen, "pod")))
	}
}

func whyItDisagrees(d *shadow.Disagreement) string {
	if d.Agreement == eventlog.AgreementLower {
		return fmt.Sprintf("scored %d; %s scored %d", d.Score, d.Chosen, d.BestScore)
	}
	return d.Reason
}
