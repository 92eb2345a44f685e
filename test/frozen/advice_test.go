package frozen

import (
	"regexp"
	"slices"
	"strings"
)

// What a story advises, and which rejected nodes it puts first, are judgements and not records. Release fb0cf13 blamed
// whichever rule was easiest to drop, so those parts are left out of the comparison. Every node's verdict stays in it.
var (
	judgement = regexp.MustCompile(` ?(It waits for|The nearest miss is|The nearest other was|No node passes|To fit there:|None of the changes|` +
		`The following was tried|The extenders were not asked about that|As a last resort,|With [^.].*? it (goes to|fits on)|Berth made no such decision).*?\.( |$)`)
	workloadAnswer = regexp.MustCompile(`^[A-Z]\w+ \S+/\S+: \d+ (wanted|placed).*\n\n`)
	author         = regexp.MustCompile(` \(by \S+\)$|( changed) by \S+(:)`)
	rejectedTable  = regexp.MustCompile(`(?m)^  REJECTED .*\n(  .*\n)*`)
)

func withoutJudgements(text string) string {
	for judgement.MatchString(text) {
		text = judgement.ReplaceAllString(text, " ")
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "rules would choose", "rules choose"))
}

// withoutAdvice edits a decoded story in place, and returns it. Its answer becomes one text, about the pod alone.
func withoutAdvice(decoded any) any {
	story := decoded.(map[string]any)
	sentences := story["answer"].([]any)
	if workload, has := story["workload"].(map[string]any); has {
		sentences = sentences[len(workload["answer"].([]any)):]
		sentences[0] = strings.TrimPrefix(sentences[0].(string), story["pod"].(string)+": ")
	}
	var answer []string
	for _, sentence := range sentences {
		answer = append(answer, sentence.(string))
	}
	story["answer"] = withoutJudgements(strings.Join(answer, " "))
	if whyNot, has := story["whyNot"].(string); has {
		story["whyNot"] = withoutJudgements(whyNot)
	}
	dropCorrected(story)
	return story
}

// dropCorrected removes what that release had wrong: its hints to tolerate a taint or to drop an affinity, the authors
// that its record does not prove, and the order of a node's failures, in which a pin to another node now comes first.
func dropCorrected(decoded any) {
	switch value := decoded.(type) {
	case map[string]any:
		if plugin := value["plugin"]; plugin == "TaintToleration" || plugin == "NodeAffinity" {
			delete(value, "fix")
		}
		for _, name := range []string{"text", "woken"} {
			if text, has := value[name].(string); has {
				value[name] = author.ReplaceAllString(text, "$1$2")
			}
		}
		if failures, has := value["failures"].([]any); has {
			plugin := func(failure any) string { return failure.(map[string]any)["plugin"].(string) }
			slices.SortStableFunc(failures, func(a, b any) int { return strings.Compare(plugin(a), plugin(b)) })
		}
		for _, field := range value {
			dropCorrected(field)
		}
	case []any:
		for _, element := range value {
			dropCorrected(element)
		}
	}
}

// textWithoutAdvice also leaves out the table of rejected nodes, whose order and grouping follow the nearest miss.
func textWithoutAdvice(text string) string {
	answer, rest, _ := strings.Cut(workloadAnswer.ReplaceAllString(text, ""), "\n")
	return withoutJudgements(answer) + "\n" + rejectedTable.ReplaceAllString(rest, "")
}
