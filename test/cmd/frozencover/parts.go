package main

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// part is the code that one figure is about: a folder, less the files and functions that have another job.
// Only whole files and functions are left out. Errors that no sound log can cause still count, as statements not run.
type part struct {
	name           string
	folder         string
	otherFiles     []string
	otherFunctions []string
}

var fold = part{
	name:       "the fold",
	folder:     "projector/",
	otherFiles: []string{"peek.go"}, // serves retention and the pod index
	otherFunctions: []string{
		"TrackChanges", "TakeChanges", "Entries", "owned", // write the state to bbolt and to snapshots
		"Lookup", "Highest", "Awaits", "Reserved", // serve the recorder
		"Bound", "appendHeader", // serve simulate
	},
}

var plugins = part{
	name:   "the plugins' filters and scores",
	folder: "scheduler/internal/plugins/",
	otherFiles: []string{
		"explain.go", "survey.go", "use.go", "conflict.go", // word explanations, and list and count devices
		"wake.go",                // wakes pending pods
		"allocator.go", "ask.go", // run the device allocator, whose replies verify reads from the log
		"progress.go", // serves the binder
	},
	otherFunctions: []string{
		"Explain", "Wakes", "encodePicks", // the same jobs, in other files
	},
}

// share counts statements.
type share struct{ ran, all int }

func (s *share) add(b block) {
	s.all += b.statements
	if b.ran {
		s.ran += b.statements
	}
}

func (s share) percent() float64 { return 100 * float64(s.ran) / float64(max(s.all, 1)) }

func (s share) String() string {
	return fmt.Sprintf("%.1f%% (%d of %d statements)", s.percent(), s.ran, s.all)
}

// report prints the part's figure, and beside it that of its whole folder.
func (p part) report(blocks []block) {
	var own, whole share
	for _, b := range blocks {
		if !strings.HasPrefix(b.file, p.folder) {
			continue
		}
		whole.add(b)
		if !slices.Contains(p.otherFiles, path.Base(b.file)) && !slices.Contains(p.otherFunctions, b.function) {
			own.add(b)
		}
	}
	fmt.Printf("%s: %s; all of %s: %s\n", p.name, own, p.folder, whole)
}
