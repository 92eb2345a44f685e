package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
)

const module = "github.com/berth-scheduler/berth/"

// block is a run of statements that are always executed together.
type block struct {
	file       string // from the top of the checkout
	function   string // its name alone, without the receiver
	statements int
	ran        bool
}

// readProfile reads a coverage profile, and finds the function of each block in the source.
func readProfile(root, path string) ([]block, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	_, lines, _ := strings.Cut(string(content), "\n") // the first line only names the mode
	var blocks []block
	functions := map[string]map[int]string{} // by file
	for line := range strings.Lines(lines) {
		file, numbers, _ := strings.Cut(strings.TrimPrefix(line, module), ":")
		var startLine, unused, statements, runs int
		_, err := fmt.Sscanf(numbers, "%d.%d,%d.%d %d %d", &startLine, &unused, &unused, &unused, &statements, &runs)
		if err != nil {
			return nil, errors.Wrapf(err, "the profile's line %q", line)
		}
		if functions[file] == nil {
			functions[file], err = functionsByLine(filepath.Join(root, file))
			if err != nil {
				return nil, err
			}
		}
		blocks = append(blocks, block{file: file, function: functions[file][startLine], statements: statements, ran: runs > 0})
	}
	return blocks, nil
}

func functionsByLine(path string) (map[int]string, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	names := map[int]string{}
	for _, declaration := range file.Decls {
		function, isFunction := declaration.(*ast.FuncDecl)
		if !isFunction {
			continue
		}
		for line := positions.Position(function.Pos()).Line; line <= positions.Position(function.End()).Line; line++ {
			names[line] = function.Name.Name
		}
	}
	return names, nil
}
