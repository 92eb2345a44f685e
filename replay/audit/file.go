package audit

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cockroachdb/errors"
	"github.com/google/cel-go/cel"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const (
	shapeHint   = "A rules file is a list, alone or under \"rules:\". Each rule has a name, an expression and, if you like, a description."
	quotingHint = "If an expression begins with ! or a quote, or holds a colon, write \"expression: >-\" and put it on the next line, indented."
)

// taggedExpression matches an expression whose first ! YAML takes for a tag, and drops.
var taggedExpression = regexp.MustCompile(`(?i)^.*?\bexpression["']?\s*:\s*!`)

// rulesFile reads the rules of one file.
type rulesFile struct {
	name  string
	lines []string
	env   *cel.Env
	rules []*Rule
}

// ParseRules reads a YAML or JSON file of rules and compiles them. An error names the file, the line and the rule.
func ParseRules(name string, data []byte) ([]*Rule, error) {
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, errors.Wrapf(err, "%s", name)
	}
	env, err := newEnvironment()
	if err != nil {
		return nil, err
	}
	var documents []text.Document
	err = text.Documents(name, data, func(document text.Document) error {
		documents = append(documents, document)
		return nil
	})
	if err != nil && len(errors.GetAllHints(err)) == 0 {
		return nil, errors.WithHint(err, quotingHint)
	}
	if err != nil {
		return nil, err
	}
	f := &rulesFile{name: name, lines: strings.Split(string(decoded), "\n"), env: env}
	for _, document := range documents {
		tree, err := document.Tree()
		if err != nil {
			return nil, errors.Wrapf(err, "%s", name)
		}
		if err := f.addAll(tree); err != nil {
			return nil, text.WithSlipHint(err)
		}
	}
	if len(f.rules) == 0 {
		return nil, errors.WithHint(errors.Newf("%s holds no rule", name), shapeHint)
	}
	return f.rules, nil
}

// addAll takes a list of rules, a mapping that has such a list, or one rule.
func (f *rulesFile) addAll(tree text.Field) error {
	list := tree
	if rules := tree.Child("rules"); rules.Line != 0 {
		if err := f.allowOnly(tree, "rules", "apiVersion", "kind"); err != nil {
			return err
		}
		list = rules
	}
	if !list.IsList() {
		return f.add(list)
	}
	for item := range list.Children() {
		if err := f.add(item); err != nil {
			return err
		}
	}
	return nil
}

func (f *rulesFile) add(item text.Field) error {
	if !item.IsMapping() {
		return errors.WithHint(f.errorAt(item.Line, "%.40q is not a rule", item.Text()), shapeHint)
	}
	if err := f.allowOnly(item, "name", "expression", "description"); err != nil {
		return err
	}
	expression := item.Child("expression")
	rule := &Rule{
		Name:        strings.TrimSpace(item.Child("name").Text()),
		Description: strings.TrimSpace(item.Child("description").Text()),
		Expression:  strings.TrimSpace(expression.Text()),
	}
	switch {
	case rule.Name == "":
		return errors.WithHint(f.errorAt(item.Line, "the rule has no name"), shapeHint)
	case slices.ContainsFunc(f.rules, func(other *Rule) bool { return other.Name == rule.Name }):
		return f.errorAt(item.Line, "an earlier rule is also named %q", rule.Name)
	case expression.Line != 0 && f.isTagged(expression.Line):
		return errors.WithHint(f.errorAt(expression.Line, "rule %q: YAML would drop the ! with which the expression begins", rule.Name), quotingHint)
	case rule.Expression == "":
		return errors.WithHint(f.errorAt(item.Line, "rule %q has no expression", rule.Name), shapeHint)
	}
	compileFailure := rule.compile(f.env)
	if compileFailure != nil {
		line := f.lineOf(wordAt(rule.Expression, compileFailure.offset), expression)
		return errors.Wrapf(compileFailure.err, "%s:%d: rule %q", f.name, line, rule.Name)
	}
	f.rules = append(f.rules, rule)
	return nil
}

// allowOnly refuses other keys, since a misspelled one may hold a rule that its author believes is checked.
func (f *rulesFile) allowOnly(mapping text.Field, keys ...string) error {
	seen := map[int]bool{}
	for child := range mapping.Children() {
		i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, child.Key) })
		if i < 0 {
			return errors.WithHint(f.errorAt(child.Line, "unknown field %q", child.Key), shapeHint)
		}
		if seen[i] {
			return f.errorAt(child.Line, "%q is already set", keys[i])
		}
		seen[i] = true
	}
	return nil
}

func (f *rulesFile) errorAt(line int, format string, args ...any) error {
	return errors.Wrapf(errors.Newf(format, args...), "%s:%d", f.name, line)
}

// linesFrom returns up to count lines, from the one with this number on.
func (f *rulesFile) linesFrom(number, count int) []string {
	rest := f.lines[min(number-1, len(f.lines)):]
	return rest[:min(count, len(rest))]
}

func (f *rulesFile) isTagged(line int) bool {
	return taggedExpression.MatchString(strings.Join(f.linesFrom(line, 2), "\n"))
}

// lineOf finds a word of an expression in the file. CEL's own line would be wrong, since YAML may fold several into one.
func (f *rulesFile) lineOf(word string, expression text.Field) int {
	lines := f.linesFrom(expression.Line, 1+len(strings.Fields(expression.Text())))
	return expression.Line + max(slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, word) }), 0)
}

// wordAt returns the text between the spaces around a character.
func wordAt(expression string, offset int) string {
	characters := []rune(expression)
	start := min(max(offset, 0), len(characters)-1)
	for start > 0 && !unicode.IsSpace(characters[start-1]) {
		start--
	}
	return strings.Fields(string(characters[start:]))[0]
}
