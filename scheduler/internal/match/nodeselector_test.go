package match

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// randomTerm is met by the node "n" with no labels, unless one of its requirements is replaced by one that fails or does not parse.
func randomTerm(random *rand.Rand) (term corev1.NodeSelectorTerm) {
	for i := range random.IntN(3 * maxRequirements) {
		requirement := corev1.NodeSelectorRequirement{Key: fmt.Sprint("k", i), Operator: corev1.NodeSelectorOpDoesNotExist}
		if random.IntN(40) == 0 {
			requirement.Operator = []corev1.NodeSelectorOperator{corev1.NodeSelectorOpExists, corev1.NodeSelectorOpGt}[random.IntN(2)]
		}
		term.MatchExpressions = append(term.MatchExpressions, requirement)
	}
	for range random.IntN(2) {
		name := []string{"n", "n", "other"}[random.IntN(3)]
		term.MatchFields = append(term.MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{name}})
	}
	return term
}

func TestTermsInPiecesGiveTheHelpersAnswers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}
	for range 500 {
		selector := &corev1.NodeSelector{}
		var preferred []corev1.PreferredSchedulingTerm
		for range random.IntN(3) {
			term := randomTerm(random)
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
			preferred = append(preferred, corev1.PreferredSchedulingTerm{Weight: random.Int32N(4), Preference: term})
		}
		if want, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node); NewNodeSelector(selector).Matches(node) != want {
			t.Fatalf("want the match to be %v for %v", want, selector)
		}
		if _, want := nodeaffinity.NewNodeSelector(selector); (ValidateNodeSelector(selector) == nil) != (want == nil) {
			t.Fatalf("want the error %v for %v", want, selector)
		}
		want, wantErr := nodeaffinity.NewPreferredSchedulingTerms(preferred)
		got, err := NewPreferredTerms(preferred)
		if (err == nil) != (wantErr == nil) || err == nil && got.Score(node) != want.Score(node) {
			t.Fatalf("the score or the error differs (%v, %v) for %v", err, wantErr, preferred)
		}
	}
}
