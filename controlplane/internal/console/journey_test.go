//go:build unix

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestBrowserScenarios(t *testing.T) {
	runJourney(t, func(t *testing.T, f *consoleFixture, b browserTab) {
		f.addDeadTask()

		// Navigate by keyboard from the overview to a dead task, read its error and replay it.
		b.activateControl("View errors and replay")
		b.activateControl("declined")
		b.waitForText("Task 1")
		b.waitForText("declined " + markup)
		b.waitUntil(`!document.querySelector("x-injected")`)
		f.handlerSucceeds.Store(true)
		b.activateControl("Replay")
		b.waitUntil(`document.querySelector("h1").innerText.includes("succeeded")`)

		// A page with auto-refresh shows a change without a manual reload.
		b.openPage(f, "/jobs")
		b.waitForText("No jobs yet")
		f.applyManifest("jobs: [{name: hourly, function: charge}]")
		b.waitForText("hourly")

		// The job form previews the firing times while the cron expression is typed.
		b.activateControl("New job")
		b.waitForText("Create job")
		b.runActions(chromedp.SendKeys("#f-name", "yearly"), chromedp.SendKeys("#f-function", "charge"), chromedp.SendKeys("#f-cron", "45 3 1 1 *"))
		b.waitForText("03:45")
		b.runActions(chromedp.KeyEvent("\r"))
		b.waitForText("The job yearly was saved")

		// No page overflows horizontally in a phone-sized viewport.
		b.runActions(chromedp.EmulateViewport(360, 740))
		for _, path := range []string{"", "/tasks", "/tasks/1", "/functions", "/jobs/yearly", "/workers", "/audit"} {
			b.openPage(f, path)
			if !must.For(t).Get(chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.documentElement.scrollWidth <= innerWidth"))) {
				t.Errorf("%s is wider than the viewport of 360 px", groupPath+path)
			}
		}
	})
}

func TestAutoRefreshKeepsAnEditedSignalForm(t *testing.T) {
	f, b := startDurableTask(t, 1), openBrowserTab(t)
	b.signIn(f)
	b.openPage(f, "/tasks/1")
	b.runActions(chromedp.SendKeys("#f-payload", `"ann"`))
	b.waitUntil(`document.activeElement.blur(), true`)
	b.forceRefresh()
	b.activateControl("Send the signal")
	b.waitForText("declined by ann")
}

func TestLateRefreshDoesNotReplaceNewerContent(t *testing.T) {
	f, b := startEmptyNode(t), openBrowserTab(t)
	b.signIn(f)
	b.openPage(f, "/new/token") // a page without auto-refresh
	b.awaitPromise(importRefreshModule + `.then(module => {
		const refresh = module.refreshContent();
		document.querySelector("h1").textContent = "Newer content";
		document.dispatchEvent(new Event("contentchange"));
		return refresh;
	})`)
	heading := chromedp.Evaluate[string](`document.querySelector("h1").textContent`)
	assert.Equal(t, "Newer content", must.For(t).Get(chromedp.Run(b.ctx, heading)))
}
