//go:build unix

package console_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/freeport"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestPagesSurviveAnOutageAndASignOut(t *testing.T) {
	f, b := startEmptyNode(t), openBrowserTab(t)
	require.NoError(t, f.Close())
	f.config.HTTP = fmt.Sprint("127.0.0.1:", must.For(t).Get(freeport.Find(f.ctx)))
	restartNode := func() { f.Node = must.For(t).Get(controlplane.Start(f.ctx, f.config)) }
	signIn := func() {
		b.awaitPromise(fmt.Sprintf(`fetch("/sign-in", {method: "POST", body: new URLSearchParams({token: %q})})`, f.Token()))
	}
	restartNode()
	f.api = must.For(t).Get(api.NewClient(api.Target{URL: f.URL(), Token: f.Token(), Group: "default"}))
	b.runActions(chromedp.Navigate(f.URL() + "/sign-in"))
	signIn()

	// A list says that it is out of date, and recovers by itself.
	b.openPage(f, "/jobs")
	require.NoError(t, f.Close())
	b.waitForText("the node is not responding")
	restartNode()
	b.waitUntil(`document.querySelector("#stale").hidden`)

	// A form keeps its input while the node is down, and after the session has ended.
	b.openPage(f, "/new/token")
	b.runActions(chromedp.SendKeys("#f-name", "billing"), chromedp.Click("#f-worker"))
	require.NoError(t, f.Close())
	b.activateControl("Create")
	b.waitForText("The node did not respond")
	restartNode()
	b.awaitPromise(`fetch("/sign-out", {method: "POST"})`)
	b.activateControl("Create")
	b.waitForText("Your session has ended")
	signIn()
	b.activateControl("Create")
	b.waitForText("RONDO_TOKEN=rondo_")
	b.openPage(f, "/tokens")
	b.waitForText("billing")

	// The error of a button is shown on the page that has the button.
	f.applyManifest("jobs: [{name: nightly, function: charge}]")
	b.openPage(f, "/jobs/nightly")
	// A busy form prevents any refresh from removing the button, including one that is already in flight.
	b.waitUntil(`document.querySelector("#content").insertAdjacentHTML("beforeend", '<form aria-busy="true">'), true`)
	must.For(t).Get(f.api.DeleteResource(f.ctx, "job", "nightly"))
	b.activateControl("Pause")
	b.waitUntil(`document.querySelector("main > [role=alert]").innerText.includes("nightly") && location.pathname.endsWith("/nightly")`)
}
