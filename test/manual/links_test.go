package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := readPages(t)
	for path, text := range pages {
		for _, target := range relativeLinks(path, text) {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, file)
			} else if anchor != "" && !hasHeading(pages[file], anchor) {
				t.Errorf("%s links to #%s, but %s has no such heading", path, anchor, file)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	pages := readPages(t)
	docs := filepath.Join(root, "docs")
	index := filepath.Join(docs, "README.md")
	listed := map[string]bool{index: true}
	for _, target := range relativeLinks(index, pages[index]) {
		listed[target] = true
	}
	for path := range pages {
		if strings.HasPrefix(path, docs) && !listed[path] {
			t.Errorf("%s does not list %s", index, path)
		}
	}
}

// relativeLinks returns a page's links within the repository, each as a path with any "#anchor".
func relativeLinks(path, text string) []string {
	var targets []string
	for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		target := match[1]
		if strings.HasPrefix(target, "#") {
			targets = append(targets, path+target)
		} else if !strings.Contains(target, ":") {
			targets = append(targets, filepath.Join(filepath.Dir(path), target))
		}
	}
	return targets
}

// hasHeading makes anchors from headings as GitHub does.
func hasHeading(text, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}
