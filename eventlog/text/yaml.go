package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"
	kubectlyaml "sigs.k8s.io/yaml"
)

// readYAML parses one document at a time, so that its caller can let go of each before the next is read.
func readYAML(file string, data []byte, visit func(Document) error) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	normalizer := newNormalizer(data)
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return yamlSyntaxError(file, data, err)
		}
		normalizer.repeats = nil
		if err := normalizer.normalize(&root, 0); err != nil {
			return errors.Wrapf(err, "%s", file)
		}
		for _, document := range yamlDocuments(root.Content) {
			document.Repeats = normalizer.repeats
			if err := visit(document); err != nil {
				return err
			}
		}
	}
}

func yamlDocuments(nodes []*yaml.Node) []Document {
	documents := make([]Document, 0, len(nodes))
	for _, node := range nodes {
		document := Document{Line: node.Line, IsArray: node.Kind == yaml.SequenceNode, yaml: node}
		for field := range (Field{node: node}).Children() {
			switch {
			case field.Key == "apiVersion" && field.node.Tag == stringTag:
				document.APIVersion = field.Text()
			case field.Key == "kind" && field.node.Tag == stringTag:
				document.Kind = field.Text()
			case field.Key == "items" && field.IsList():
				document.Items = yamlDocuments(field.node.Content)
			}
		}
		if document.IsArray {
			document.Items = yamlDocuments(node.Content)
		}
		if node.Tag != nullTag {
			documents = append(documents, document)
		}
	}
	return documents
}

// toJSON converts a tree that has been normalized.
func toJSON(node *yaml.Node) ([]byte, error) {
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, errors.Wrapf(err, "line %d", node.Line)
	}
	encoded, err := json.Marshal(value)
	return encoded, errors.Wrapf(err, "line %d", node.Line)
}

func yamlSyntaxError(file string, data []byte, err error) error {
	line, cause := splitLine(err)
	stop := stoppingLine(data, line, cause)
	message := fmt.Sprintf("line %d: %s", line, cause)
	if strings.Contains(cause, "anchor") { // The parser does not say where an unknown anchor is.
		message = cause
	} else if stop > line {
		message += fmt.Sprintf(", near line %d", stop)
	}
	return withNearestSlip(errors.Newf("%s: invalid YAML: %s", file, message), data, max(line, stop))
}

// splitLine takes a parser's error apart. Parsers leave the line out when it is the first.
func splitLine(err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(cause, "line %d:", &line); err != nil {
		return 1, cause
	}
	_, cause, _ = strings.Cut(cause, ": ")
	return line, cause
}

// stoppingLine returns the line at which kubectl reports the same error, or 0. The parser that builds trees names the
// start of the block that is broken, which may be far above a line with the wrong indentation.
func stoppingLine(data []byte, blockLine int, cause string) int {
	lines := bytes.SplitAfter(data, []byte("\n"))
	// kubectl's parser takes one document, so it is given the one that holds the block.
	skipped := min(blockLine, len(lines)) - 1
	for skipped > 0 && !bytes.HasPrefix(lines[skipped], []byte("---")) {
		skipped--
	}
	_, err := kubectlyaml.YAMLToJSON(slices.Concat(lines[skipped:]...))
	if err == nil {
		return 0
	}
	line, itsCause := splitLine(err)
	if itsCause != cause {
		return 0
	}
	return skipped + line
}
