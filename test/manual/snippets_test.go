package manual

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// internalImport captures the top-level folder whose internal packages a snippet imports.
var internalImport = regexp.MustCompile(`"github.com/berth-scheduler/berth/(\w+)/internal/`)

// Each block of Go is a whole file. An overlay shows it to the go command as a package
// of this module, so that nothing is written into the repository.
func TestEveryGoSnippetCompiles(t *testing.T) {
	module, err := filepath.Abs(root)
	must(t, err)
	scratch := t.TempDir()
	replace := map[string]string{}
	var packages []string
	for path, text := range readPages(t) {
		for _, source := range goSnippets(path, text) {
			name := fmt.Sprint("snippet", len(packages))
			dir := filepath.Join(module, name)
			// Go lets only the packages inside a folder import its internal ones.
			if match := internalImport.FindStringSubmatch(source); match != nil {
				dir = filepath.Join(module, match[1], name)
			}
			file := filepath.Join(scratch, name+".go")
			must(t, os.WriteFile(file, []byte(source), 0o600))
			replace[filepath.Join(dir, "snippet.go")] = file
			packages = append(packages, dir)
		}
	}
	if len(packages) == 0 {
		t.Fatal("found no Go in the manual")
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{Replace: replace})
	must(t, err)
	overlayFile := filepath.Join(scratch, "overlay.json")
	must(t, os.WriteFile(overlayFile, overlay, 0o600))

	// Unlike "go build", this compiles a main package without linking it.
	args := append([]string{"list", "-export", "-overlay", overlayFile}, packages...)
	if output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// goSnippets returns a page's blocks of Go, each with a directive that makes errors name the page and its line.
func goSnippets(path, text string) []string {
	var sources []string
	for _, at := range codeBlock.FindAllStringSubmatchIndex(text, -1) {
		language := text[at[2]:at[3]]
		if language == "go" {
			line := 1 + strings.Count(text[:at[4]], "\n")
			sources = append(sources, fmt.Sprintf("//line %s:%d\n%s", filepath.Base(path), line, text[at[4]:at[5]]))
		}
	}
	return sources
}
