package web

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// patience is for one step in the page, on a machine that may be busy.
const patience = 30 * time.Second

// browser is one tab. Any exception or breach of the content security policy in it fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install Chromium, or name it in $CHROMIUM: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1440, 1000),
		chromedp.WSURLReadTimeout(cluster.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		watching.Wait()
	})
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			// The page shows refused requests itself. What has no URL is the test's own script.
			if m.Source != "network" && m.URL != "" && (m.IsException() || m.Type == "error") {
				t.Errorf("the console says: %s", m)
			}
		}
	})
	return &browser{t, ctx}
}

// in returns the same tab for a subtest.
func (b *browser) in(t *testing.T) *browser { return &browser{t, b.ctx} }

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	check(b.t, err)
	return result
}

func (b *browser) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
}

// visit goes to another address of the page that is open, as its links do, and waits for the view.
// That is much cheaper than open, which loads all of the page's files again.
func (b *browser) visit(url string) {
	b.t.Helper()
	b.value(fmt.Sprintf(`(history.pushState(null, "", %q), dispatchEvent(new PopStateEvent("popstate")))`, url))
	b.until(`document.querySelector("main").ariaBusy === "false"`)
}

func (b *browser) press(keys string) {
	b.t.Helper()
	run(b, chromedp.KeyEvent(keys))
}

func (b *browser) click(x, y float64) {
	b.t.Helper()
	run(b, chromedp.MouseClickXY(x, y))
}

func (b *browser) value(expression string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// until waits for an expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	err := cluster.Poll(ctx, func() error {
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if err == nil && !holds {
			err = errors.Newf("never true: %s", expression)
		}
		return err
	})
	if err != nil {
		b.t.Fatalf("%v\nThe page at %s reads:\n%s", err, b.value("location"), b.value("document.body.innerText"))
	}
}

// element is an expression for the first match of a selector that holds a text.
func element(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q))", selector, text)
}

// sees waits until each text is in some match of the selector.
func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(element(selector, text))
	}
}

// follow activates a link or a button as the keyboard does.
func (b *browser) follow(selector, text string) {
	b.t.Helper()
	b.focus(selector, text)
	b.press("\r")
}

func (b *browser) focus(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(e => e && (e.focus(), e === document.activeElement))(%s)", element(selector, text)))
}

func (b *browser) choose(id, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(s => (s.value = %q) === s.value && s.dispatchEvent(new Event('change')))(document.getElementById(%q))", value, id))
}

func (b *browser) box(selector string) (box struct{ X, Y, Width, Height float64 }) {
	b.t.Helper()
	b.sees(selector, "")
	_, err := fmt.Sscanf(b.value(fmt.Sprintf("(r => [r.x, r.y, r.width, r.height].join(' '))(%s.getBoundingClientRect())", element(selector, ""))),
		"%g %g %g %g", &box.X, &box.Y, &box.Width, &box.Height)
	check(b.t, err)
	return box
}

// inspect checks that no text of the cluster's became an element, and takes the view's picture if asked to.
func (b *browser) inspect(view string) {
	b.t.Helper()
	if planted := b.value("document.querySelectorAll('main img, main script, [onerror], marquee').length + (window.planted ?? 0)"); planted != "0" {
		b.t.Errorf("%s: markup from the cluster took effect", view)
	}
	if b.value("document.documentElement.scrollWidth > innerWidth") == "true" {
		b.t.Errorf("%s is wider than the window", view)
	}
	if dir := os.Getenv("BERTH_SCREENSHOTS"); dir != "" {
		b.photograph(filepath.Join(dir, strings.ReplaceAll(b.t.Name(), "/", "-")+"-"+view))
	}
}

// photograph takes the view's picture on a laptop and a phone, light and dark.
func (b *browser) photograph(prefix string) {
	b.t.Helper()
	width := b.value("innerWidth")
	for _, screen := range []string{"phone", "laptop"} {
		b.resize(screen == "phone")
		for range 2 {
			b.value(`document.getElementById("theme").click()`)
			name := fmt.Sprintf("%s-%s-%s.png", prefix, screen, b.value("document.documentElement.dataset.theme"))
			check(b.t, os.WriteFile(name, run(b, chromedp.CaptureScreenshot()), 0o600))
		}
	}
	b.resize(width == fmt.Sprint(phoneWidth))
}

const phoneWidth = 360

// resize gives the window a phone's size or a laptop's, and waits until the timeline fits it.
func (b *browser) resize(phone bool) {
	b.t.Helper()
	width := int64(1440)
	height := int64(1000)
	if phone {
		width = phoneWidth
		height = 1300 // more than a phone's, so that a picture shows more than the timeline
	}
	run(b, chromedp.EmulateViewport(width, height))
	b.until(fmt.Sprintf(`innerWidth === %d && [...document.querySelectorAll(".track svg")].every(e => e.clientWidth === e.closest(".track").clientWidth)`, width))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
