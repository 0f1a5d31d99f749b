//go:build unix

package console_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestJourneyRepairsATaskAndFollowsItsLog(t *testing.T) {
	runJourney(t, func(t *testing.T, f *consoleFixture, b browserTab) {
		logPrefixes := make(chan string, 1)
		f.startHandler("import", func(ctx context.Context, text string) (string, error) {
			for text == "fixed" {
				select {
				case prefix := <-logPrefixes:
					for i := range 60 {
						functions.Log(ctx).Info(fmt.Sprint(prefix, i))
					}
				case <-ctx.Done():
					return "", ctx.Err()
				}
			}
			return "", functions.Permanent(errors.New("unknown file"))
		})
		writeLog := func(prefix string) {
			logPrefixes <- prefix
			require.Eventually(t, func() bool {
				page, _ := api.NewTaskClient(f.api).GetLogPage(f.ctx, "1", api.LogQuery{Tail: true, Limit: 1})
				return len(page.Lines) == 1 && page.Lines[0].Text == prefix+"59"
			}, testTimeout, 10*time.Millisecond)
			b.forceRefresh()
		}
		f.submitTasks("import", api.Submission{Payload: []byte(`"broken"`)})
		must.For(t).Get(f.api.WaitForTask(f.ctx, "1"))

		b.openPage(f, "/dead-letters")
		b.activateControl("unknown file")
		b.activateControl("Edit and replay")
		b.waitUntil(`document.querySelector("[name=payload]").value = '"fixed"'`)
		b.activateControl("Save and replay")
		b.waitForText("was replayed with the edited payload")

		const log = `document.querySelector(".log")`
		const isAtEnd = log + `.scrollTop > 0 && ` + log + `.scrollTop + ` + log + `.clientHeight > ` + log + `.scrollHeight - 2`
		writeLog("first")
		writeLog("second")
		b.waitUntil(log + `.textContent.includes("second59") && ` + isAtEnd)
		b.waitUntil(log + `.scrollTop = 0, ` + log + `.matches(".paused")`)
		writeLog("third")
		b.waitUntil(log + `.scrollTop === 0 && !` + log + `.textContent.includes("third")`)
		b.waitUntil(log + `.scrollTop = 1e6, ` + log + `.textContent.includes("third59")`)

		// A link that continues a search is followed without a click.
		b.waitUntil(`document.querySelector("#content").insertAdjacentHTML("beforeend", '<a data-continue href="../tasks?found=1&resume=1">'),
			document.dispatchEvent(new Event("contentchange"))`)
		b.waitForText("All matching tasks")
	})
}
