package growth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module       = "github.com/berth-scheduler/berth"
	thisPackage  = module + "/test/growth"
	copiesPrefix = "counted"
)

// copied are the packages of others whose loops are counted. The go command cannot replace their files
// without building all that depends on them again, so Berth's packages are made to import copies.
var copied = []string{
	"slices",
	"k8s.io/component-helpers/resource",
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity",
	"k8s.io/component-helpers/storage/volume",
	"k8s.io/dynamic-resource-allocation/resourceclaim",
}

// instrumenter writes counting versions of source files, for the go command's -overlay flag.
type instrumenter struct {
	t       *testing.T
	dir     string
	replace map[string]string // from the path that the compiler asks for, to the file that it gets
	loops   []place           // by counter
}

// place is where a loop is.
type place struct {
	function, file string
	line           int
}

func (p place) String() string { return fmt.Sprintf("in %s, at %s:%d,", p.function, p.file, p.line) }

// buildProbe returns the path of the probe, and where each counted loop is.
func buildProbe(t *testing.T) (binary string, loops []place) {
	here, err := os.Getwd()
	must(t, err)
	in := &instrumenter{t: t, dir: t.TempDir(), replace: map[string]string{}}
	listing := json.NewDecoder(bytes.NewReader(run(t, "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles", "./probe")))
	for listing.More() {
		var listed struct {
			ImportPath, Dir string
			GoFiles         []string
		}
		must(t, listing.Decode(&listed))
		target := listed.Dir
		if slices.Contains(copied, listed.ImportPath) {
			target = filepath.Join(here, copiesPrefix, listed.ImportPath)
		} else if !strings.HasPrefix(listed.ImportPath, module) || strings.HasPrefix(listed.ImportPath, thisPackage) {
			continue
		}
		for _, name := range listed.GoFiles {
			label := path.Join(strings.TrimPrefix(listed.ImportPath, module+"/"), name)
			in.addFile(filepath.Join(listed.Dir, name), filepath.Join(target, name), label)
		}
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": in.replace})
	must(t, err)
	binary = filepath.Join(in.dir, "probe")
	run(t, "go", "build", "-buildvcs=false", "-overlay", in.write(overlay), "-o", binary, "./probe")
	return binary, in.loops
}

// edit replaces the source from start to end. None adds a line, so the compiler's messages stay true.
type edit struct {
	start, end token.Pos
	text       string
}

func (in *instrumenter) addFile(source, target, label string) {
	text, err := os.ReadFile(source)
	must(in.t, err)
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, source, text, parser.SkipObjectResolution)
	must(in.t, err)

	var edits []edit
	function := "" // the declaration that the walk is in
	count := func(body *ast.BlockStmt) {
		edits = append(edits, edit{start: body.Lbrace + 1, end: body.Lbrace + 1, text: fmt.Sprintf("countedLoops.Counts[%d]++;", len(in.loops))})
		in.loops = append(in.loops, place{function: function, file: label, line: positions.Position(body.Lbrace).Line})
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			function = node.Name.Name
		case *ast.ForStmt:
			count(node.Body)
		case *ast.RangeStmt:
			count(node.Body)
		}
	}
	if len(edits) > 0 {
		edits = append(edits, edit{start: file.Name.End(), end: file.Name.End(), text: fmt.Sprintf("; import countedLoops %q", thisPackage+"/loops")})
	}
	for _, spec := range file.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		must(in.t, err)
		if slices.Contains(copied, imported) {
			edits = append(edits, edit{start: spec.Path.Pos(), end: spec.Path.End(), text: strconv.Quote(path.Join(thisPackage, copiesPrefix, imported))})
		}
	}

	// The last edit is made first, so that the offsets of the others hold.
	slices.SortFunc(edits, func(a, b edit) int { return int(b.start - a.start) })
	for _, e := range edits {
		text = slices.Replace(text, positions.Position(e.start).Offset, positions.Position(e.end).Offset, []byte(e.text)...)
	}
	in.replace[target] = in.write(text)
}

func (in *instrumenter) write(content []byte) (name string) {
	name = filepath.Join(in.dir, strconv.Itoa(len(in.replace)))
	must(in.t, os.WriteFile(name, content, 0o600))
	return name
}

func run(t *testing.T, program string, arguments ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	var problems bytes.Buffer
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &problems)
	}
	return output
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
