package audit

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func referencePage(t *testing.T) string {
	page, err := os.ReadFile("../../docs/reference/audit-rules.md")
	must(t, err)
	return string(page)
}

func TestEveryFieldIsDocumented(t *testing.T) {
	page := referencePage(t)
	for _, objectType := range objectTypes {
		for _, name := range objectType.fieldNames() {
			if !strings.Contains(page, "`"+name+"`") {
				t.Errorf("the field %s of %s is not documented", name, objectType.TypeName())
			}
		}
	}
}

func TestShapesOfARulesFile(t *testing.T) {
	for _, file := range []string{
		"- {name: a, expression: pod.daemon}\n- {name: b, expression: true}",
		"rules:\n- name: a\n  expression: pod.daemon\n- Name: b\n  description: B\n  expression: |\n    !pod.daemon",
		`{"rules": [{"name": "a", "expression": "!pod.daemon"}, {"name": "b", "expression": "true"}]}`,
		`[{"name": "a", "expression": "pod.daemon"}, {"name": "b", "expression": "true"}]`,
		"\ufeffname: a\r\nexpression: pod.daemon\r\n---\r\nname: b\r\nexpression: 'true'\r\n",
	} {
		rules, err := ParseRules("rules", []byte(file))
		if err != nil || len(rules) != 2 || rules[0].Name != "a" || rules[1].Name != "b" {
			t.Errorf("%q gives %v, %v", file, rules, err)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	second := func(expression string) string {
		return fmt.Sprintf("- name: r\n  expression: >-\n    pod.daemon ||\n    %s\n", expression)
	}
	for file, want := range map[string]string{
		second("pod.spec.serviceAccountName == ''"):            `f:4: rule "r": it reads pod.spec.serviceAccountName, which is not`,
		second("pod.containers[0].env.size() == 0"):            `f:4: rule "r": it reads pod.containers[0].env, which is not`,
		second("neighbours.all(p, has(p.command))"):            `f:4: rule "r": it reads has(p.command), which is not`,
		second("pod.?env.hasValue()"):                          `it reads pod.?env, which is not`,
		second("node.taints.all(t, t.timeAdded == '')"):        `it reads t.timeAdded, which is not`,
		second("pod.annotations['team'] == 'a'"):               `f:4: rule "r": it reads pod.annotations["team"], which is not recorded`,
		second("'team' in namespaceObject.annotations"):        `it reads namespaceObject.annotations["team"], which is not recorded`,
		second("neighbours.all(p, !has(p.annotations.team))"):  `it reads pod.annotations["team"], which is not recorded`,
		second("node.annotations.size() == 0"):                 `it reads node.annotations without naming one`,
		second("dyn(pod).env == ''"):                           `hides which fields`,
		second("pod in neighbours"):                            `whole objects cannot be compared`,
		second("namespace.name == ''"):                         `f:4: rule "r": reserved identifier`,
		second("nodes.name == ''"):                             `f:4: rule "r": undeclared reference to 'nodes'`,
		second("pod.name =="):                                  `f:4: rule "r": Syntax error`,
		second("pod.name.matches('(')"):                        `f:4: rule "r"`,
		"- {name: r, expression: pod.name}":                    `must be true or false`,
		"- name: r\n  expression: ! pod.daemon":                `f:2: rule "r": YAML would drop the !`,
		"- name: r\n  expression: !pod.daemon":                 `f:2: rule "r": YAML would drop the !`,
		"- name: r\n  expresion: pod.daemon":                   `f:2: unknown field "expresion"`,
		"- name: r":                                            `f:1: rule "r" has no expression`,
		"- expression: pod.daemon":                             `f:1: the rule has no name`,
		"- pod.daemon":                                         `f:1: "pod.daemon" is not a rule`,
		"- {name: r, expression: true}\n- {name: r}":           `f:2: an earlier rule is also named "r"`,
		"rules: [{name: r, expression: true, expression: no}]": `already set`,
		"rules: []": `f holds no rule`,
		"":          `f holds no rule`,
	} {
		if _, err := ParseRules("f", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func TestWhichRulesArePairwise(t *testing.T) {
	for expression, want := range map[string]bool{
		"neighbours.all(p, p.daemon)":                                         true,
		"pod.daemon || !neighbours.exists(p, p.daemon)":                       true,
		"!(neighbours.exists(p, p.daemon) || neighbours.exists(p, p.mirror))": true,
		"neighbours.all(p, p.daemon) || neighbours.all(p, p.mirror)":          false,
		"!neighbours.all(p, p.daemon)":                                        false,
		"neighbours.all(p, neighbours.size() < 3)":                            false,
		"neighbours.all(p, p.daemon) ? pod.daemon : true":                     false,
		"neighbours.all(p, p.daemon) == pod.daemon":                           false,
		"[1].all(neighbours, .neighbours.size() < 3)":                         false,
	} {
		if got := ruleOf(t, expression).pairwise; got != want {
			t.Errorf("%s: pairwise is %v", expression, got)
		}
	}
}
