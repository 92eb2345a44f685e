package web

import (
	"fmt"
	"testing"
)

// parameter is an expression for a parameter of the page's address.
func parameter(name string) string {
	return fmt.Sprintf("new URL(location).searchParams.get(%q)", name)
}

// moments needs a live log that is quiet.
func (i *incident) moments(b *browser) {
	const (
		readout = `document.getElementById("moment").textContent`
		waits   = `document.querySelector("main tbody").textContent`
		settled = `document.querySelector("main").ariaBusy === "false"`
	)
	quiet := func(b *browser) {
		b.visit(i.url + "/pending")
		b.sees("main td", "default/giant")
		first := b.value(readout)
		b.until(fmt.Sprintf("%s !== %q", readout, first))
	}
	for _, control := range []string{"follow", "copy"} {
		b.t.Run(control+" keeps the moment", func(t *testing.T) {
			b := b.in(t)
			quiet(b)
			entries := b.value("history.length")
			before := b.value(fmt.Sprintf("(shown => (document.getElementById(%q).click(), shown))(%s + %s)", control, readout, waits))
			b.until(parameter("at") + "?.includes('T') && " + settled)
			b.open(b.value("location"))
			b.until(fmt.Sprintf(`document.querySelector("main tbody") && %s + %s === %q`, readout, waits, before))
			if after := b.value("history.length"); after != entries {
				t.Errorf("the history went from %s entries to %s", entries, after)
			}
		})
	}

	b.t.Run("an age becomes one moment", func(t *testing.T) {
		b := b.in(t)
		b.open(i.url + "/pending?at=1s")
		b.until(parameter("at") + ".includes('T')")
		b.sees("#moment", b.value(parameter("at")+".slice(11, 19)"))
		b.until(`document.querySelector("main td a")?.href.includes(` + parameter("at") + ")")
	})

	b.t.Run("zoom keeps the cursor and links keep the zoom", func(t *testing.T) {
		b := b.in(t)
		quiet(b)
		b.follow("#follow", "Live")
		b.until(parameter("at") + " && " + settled)
		for range 3 {
			from, ticks := b.value(parameter("from")), b.value(`document.querySelector(".track svg").textContent`)
			b.follow("#zoom-in", "")
			b.until(fmt.Sprintf(`String(%s) !== %q && document.querySelector(".track svg").textContent !== %q`, parameter("from"), from, ticks))
			b.until(fmt.Sprintf(`Date.parse(%s) <= Date.parse(%s) && !document.querySelector(".cursor.outside")`, parameter("from"), parameter("at")))
		}
		zoom := b.value(parameter("from"))
		b.follow("main td a", "giant")
		b.sees("h1", "default/giant")
		b.until(fmt.Sprintf("%s === %q", parameter("from"), zoom))

		b.follow("nav a", "Cluster")
		entries := b.value("history.length")
		b.follow("nav a", "Cluster")
		b.until("history.length === " + entries)
	})
}
