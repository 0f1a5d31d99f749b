//go:build unix

package console_test

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

// browserTab controls one tab of a headless Chromium. ctx has the deadline for all of its operations.
type browserTab struct {
	t   *testing.T
	ctx context.Context
}

// sharedBrowser is started by the first test that needs it. TestMain stops it.
var sharedBrowser struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

const browserTimeout = 3 * time.Minute

func TestMain(m *testing.M) {
	m.Run()
	if sharedBrowser.stop != nil {
		sharedBrowser.stop()
	}
}

func startSharedBrowser() {
	path, err := exec.LookPath("chromium")
	if err != nil {
		sharedBrowser.err = fmt.Errorf("install Chromium to test the console in a browser: %w", err)
		return
	}
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(browserTimeout), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// Chromium otherwise discards key and mouse events until a page has rendered its first frame.
		chromedp.Flag("allow-pre-commit-input", true))...)
	ctx, stopBrowser := chromedp.NewContext(ctx)
	sharedBrowser.ctx, sharedBrowser.stop = ctx, func() { stopBrowser(); stopAllocator() }
	sharedBrowser.err = chromedp.Do(ctx)
}

// openBrowserTab returns a tab with its own cookies. An uncaught script error or a CSP violation fails the test.
func openBrowserTab(t *testing.T) browserTab {
	if sharedBrowser.once.Do(startSharedBrowser); sharedBrowser.err != nil {
		testenv.SkipOrFail(t, sharedBrowser.err)
	}
	ctx, cancel := context.WithTimeout(sharedBrowser.ctx, browserTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true))
	var scriptErrors sync.Map
	t.Cleanup(func() {
		cancel()
		for message := range scriptErrors.Range {
			t.Error("the browser has reported:", message)
		}
	})
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			scriptErrors.Store(string(api.MustEncodeJSON(thrown.ExceptionDetails)), true)
		} else if logged, ok := event.(*log.EventEntryAdded); ok && logged.Entry.Source == "security" {
			scriptErrors.Store(logged.Entry.Text, true)
		}
	}))
	return browserTab{t, ctx}
}

// runJourney runs journey once on SQLite and once on PostgreSQL, with an empty node and a tab that has signed in to it.
func runJourney(t *testing.T, journey func(t *testing.T, f *consoleFixture, b browserTab)) {
	t.Parallel()
	for name, startNode := range map[string]func(*testing.T) *consoleFixture{
		"SQLite": startEmptyNode, "PostgreSQL": startEmptyPostgresNode,
	} {
		t.Run(name, func(t *testing.T) {
			f, b := startNode(t), openBrowserTab(t)
			b.signIn(f)
			journey(t, f, b)
		})
	}
}

// signIn follows a sign-in link of f, which leads to the overview.
func (b browserTab) signIn(f *consoleFixture) {
	b.t.Helper()
	b.runActions(chromedp.Navigate(must.For(b.t).Get(f.api.CreateSignInLink(f.ctx))))
	b.waitForText("Overview")
}

// openPage loads path, which is relative to the default group of f.
func (b browserTab) openPage(f *consoleFixture, path string) {
	b.t.Helper()
	b.runActions(chromedp.Navigate(f.URL() + groupPath + path))
}

func (b browserTab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// waitUntil polls the JavaScript expression until it is truthy. It ignores the errors that navigation causes.
func (b browserTab) waitUntil(expression string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserTimeout/3)
	defer cancel()
	for {
		isTrue, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+")"))
		if isTrue {
			return
		} else if ctx.Err() != nil {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.querySelector("main").innerText`))
			b.t.Fatalf("timed out waiting for %s (%v) at %.2000s", expression, err, text)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (b browserTab) waitForText(text string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`document.querySelector("main").innerText.includes(%q)`, text))
}

// activateControl focuses the first link or button whose label starts with text, and presses Enter.
func (b browserTab) activateControl(text string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`(control => control && (control.focus(), control === document.activeElement))(
		[...document.querySelectorAll("main a, main button")].find(control => control.innerText.trim().startsWith(%q)))`, text))
	b.runActions(chromedp.KeyEvent("\r"))
}

// forceRefresh runs one automatic refresh of the page, and waits until it has been applied or skipped.
func (b browserTab) forceRefresh() {
	b.t.Helper()
	b.awaitPromise(importRefreshModule + `.then(module => module.refreshContent())`)
}

const importRefreshModule = `import(document.querySelector("script[src$='/refresh.js']").src)`

// awaitPromise evaluates the JavaScript expression, and waits until the promise that it returns is fulfilled.
func (b browserTab) awaitPromise(expression string) {
	b.t.Helper()
	b.waitUntil(`window.isFulfilled = false, (` + expression + `).then(() => window.isFulfilled = true)`)
	b.waitUntil(`window.isFulfilled`)
}
