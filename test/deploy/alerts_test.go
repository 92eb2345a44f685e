package deploy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/test/internal/process"
)

const (
	alertsFile = chart + "/alerts.yaml"
	// alertCases holds a list of alertCase for each alert, in a file that is named after it.
	alertCases = "testdata/alerts"
)

type alertRule struct{ Alert, Expr string }

// alertCase is a history of some metrics, and whether the alert fires on it.
type alertCase struct {
	Name  string `json:"name"`
	Fires bool   `json:"fires"`
	// At is the time since the first sample, such as 20m.
	At string `json:"at"`
	// Series gives one sample a minute for each series, in promtool's notation: "1x5 0+2x10" is six ones, then 0, 2 ... 20.
	Series map[string]string `json:"series"`
}

// promtoolFile is what `promtool test rules` reads.
type promtoolFile struct {
	RuleFiles []string       `json:"rule_files"`
	Tests     []promtoolTest `json:"tests"`
}

type promtoolTest struct {
	Name    string           `json:"name"`
	Every   string           `json:"interval"`
	Series  []promtoolSeries `json:"input_series"`
	Queries []promtoolQuery  `json:"promql_expr_test"`
}

type promtoolSeries struct {
	Series string `json:"series"`
	Values string `json:"values"`
}

type promtoolQuery struct {
	Expr string           `json:"expr"`
	At   string           `json:"eval_time"`
	Want []promtoolSample `json:"exp_samples"`
}

type promtoolSample struct {
	Value int `json:"value"`
}

func alertRules(t *testing.T) []alertRule {
	t.Helper()
	var file struct {
		Groups []struct{ Rules []alertRule }
	}
	check(t, yaml.Unmarshal([]byte(readFile(t, alertsFile)), &file))
	var rules []alertRule
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// readAlertCases refuses samples without quotes such as 0x10, which YAML takes for the number 16.
func readAlertCases(t *testing.T, file string) []alertCase {
	t.Helper()
	text, err := yaml.YAMLToJSONStrict([]byte(readFile(t, file)))
	check(t, err)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var cases []alertCase
	check(t, decoder.Decode(&cases))
	return cases
}

// forPromtool asks the series ALERTS, so that a case need not repeat the alert's labels and annotations.
func (c alertCase) forPromtool(alert string) promtoolTest {
	query := promtoolQuery{Expr: fmt.Sprintf(`group(ALERTS{alertname=%q, alertstate="firing"})`, alert), At: c.At}
	if c.Fires {
		query.Want = []promtoolSample{{Value: 1}}
	}
	test := promtoolTest{Name: c.Name, Every: "1m", Queries: []promtoolQuery{query}}
	for series, values := range c.Series {
		test.Series = append(test.Series, promtoolSeries{Series: series, Values: values})
	}
	return test
}

func TestAlertsFireOnlyWhenTheyShould(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Fatalf("put promtool on PATH; it comes with Prometheus: %v", err)
	}
	rules, err := filepath.Abs(alertsFile)
	check(t, err)
	files, err := filepath.Glob(alertCases + "/*.yaml")
	check(t, err)
	for _, file := range files {
		alert := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(alert, func(t *testing.T) {
			cases := readAlertCases(t, file)
			fires := slices.ContainsFunc(cases, func(c alertCase) bool { return c.Fires })
			quiet := slices.ContainsFunc(cases, func(c alertCase) bool { return !c.Fires })
			if !fires || !quiet {
				t.Errorf("%s needs a case that fires and one that does not", file)
			}

			input := promtoolFile{RuleFiles: []string{rules}}
			for _, c := range cases {
				input.Tests = append(input.Tests, c.forPromtool(alert))
			}
			text, err := yaml.Marshal(input)
			check(t, err)
			path := filepath.Join(t.TempDir(), "cases.yaml")
			check(t, os.WriteFile(path, text, 0o600))
			_, err = process.Output(t.Context(), promtool, "test", "rules", path)
			check(t, err)
		})
	}
}

func TestAlertsAllHaveCases(t *testing.T) {
	for _, rule := range alertRules(t) {
		if _, err := os.Stat(filepath.Join(alertCases, rule.Alert+".yaml")); err != nil {
			t.Errorf("%s has no cases: %v", rule.Alert, err)
		}
	}
}
