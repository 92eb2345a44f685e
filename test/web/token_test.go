package web

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// printedLink is the link that the latest run of berth ui printed.
func printedLink(t *testing.T, ui *cluster.Server) string {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^Serving (\S+)$`).FindAllStringSubmatch(ui.Output(), -1)
	if len(lines) == 0 {
		t.Fatalf("berth ui printed no link:\n%s", ui.Output())
	}
	return lines[len(lines)-1][1]
}

func statusWith(t *testing.T, url, token string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	request.Close = true
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	check(t, response.Body.Close())
	return response.StatusCode
}

func TestOnlyWhoeverHasThePrintedLinkCanReadTheLog(t *testing.T) {
	c := cluster.New(t)
	dataDir := c.TempDir()
	_, err := process.Output(t.Context(), cluster.Build(t, "./cmd/berth"), "simulate", "-f", "../../examples/shop.yaml", "--data-dir", dataDir)
	check(t, err)
	ui, url := startUI(t, c, "--from", dataDir)
	for _, route := range []string{"status", "timeline", "moment", "cluster", "node?name=database", "pods", "pod?name=checkout", "pending", "summary", "evictions", "log", "workloads", "workload", "spread", "gang", "plan"} {
		if status := statusWith(t, url+"/api/v1/"+route, ""); status != http.StatusUnauthorized {
			t.Fatalf("%s answers %d to any user of the machine", route, status)
		}
	}
	link := printedLink(t, ui)
	_, made, _ := strings.Cut(link, "#token=")
	if status := statusWith(t, url+"/api/v1/status", made); status != http.StatusOK {
		t.Fatalf("the token of %s got %d", link, status)
	}

	b := newBrowser(t)
	b.open(link)
	b.sees(".figure", "Nodes4")
	if address := b.value("location"); strings.Contains(address, made) {
		t.Errorf("the token stays in the address, %s, to be copied with it", address)
	}
	secondTab, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	// A tab lives as long as the context of its first action, so that one must have no time limit.
	check(t, chromedp.Do(secondTab))
	second := &browser{t: t, ctx: secondTab}
	second.open(url + "/pod?name=checkout")
	second.sees("#answer", "spot-west")
	closeTab()

	check(t, ui.Stop())
	ui.Start()
	if status := statusWith(t, url+"/api/v1/status", made); status != http.StatusUnauthorized {
		t.Errorf("the last run's token got %d", status)
	}
	// The new link differs from this tab's address only after the #, for which a browser loads nothing.
	b.sees("main", "This page needs a token")
	b.value(`location.assign("` + printedLink(t, ui) + `")`)
	b.sees(".figure", "Nodes4")
}

func TestATokenFromAFileIsNotPrinted(t *testing.T) {
	c := cluster.New(t)
	ui, url := startUI(t, c, "--from", c.TempDir(), "--token-file", c.WriteFile("token", token))
	if link := printedLink(t, ui); link != url {
		t.Errorf("the link is %s, want %s", link, url)
	}
}
