package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func newLog(level, text string) object { return newAction("log", object{"level": level, "text": text}) }

// readLog returns each stored line of k as its level, a space and its text.
func (f *fixture) readLog(k task) (lines []string) {
	for last := (api.LogLine{}); ; {
		page := must.For(f.t).Get(api.NewTaskClient(f.api).GetLogPage(f.t.Context(), k.TaskID, api.LogQuery{}.WithStartAfter(last)))
		if len(page.Lines) == 0 {
			return lines
		}
		for _, last = range page.Lines {
			lines = append(lines, strings.ToLower(last.Level)+" "+last.Text)
		}
	}
}

func TestLogIsStoredWhileAttemptRuns(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker()
		b := f.newBreakpoint()
		k := f.submitScript(newLog("info", sampleText), newLog("warn", "100% {} %s"), b.action,
			newStep("a", newLog("error", "in a step")), newParallel(script{newLog("info", "in a branch")}))
		h := b.waitForHit()
		waitUntil(t, "the first lines are stored", func() bool { return len(f.readLog(k)) >= 2 })
		h.continueWith()
		k.waitForResult()
		require.Equal(
			t,
			[]string{"info " + sampleText, "warn 100% {} %s", "error in a step", "info in a branch"},
			f.readLog(k),
		)
	})
}

func TestLogBelongsToOneTask(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker()
		b := f.newBreakpoint()
		tasks, hits := make([]task, 3), make([]hit, 3)
		for i := range tasks {
			tasks[i] = f.submitScript(
				newLog("info", fmt.Sprint("before ", i)),
				b.action,
				newLog("info", fmt.Sprint("after ", i)),
			)
			hits[i] = b.waitForHit()
		}
		for i, k := range tasks {
			hits[i].continueWith()
			k.waitForResult()
		}
		for i, k := range tasks {
			require.Equal(t, []string{fmt.Sprint("info before ", i), fmt.Sprint("info after ", i)}, f.readLog(k))
		}
	})
}

func TestLogKeepsStartAndEndWithinLimits(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker()
		const omittedCount, longLineBytes = 17, 2048
		for _, c := range []struct {
			padding              string
			startCount, endCount int
		}{
			{"", model.MaxLogLines, model.MaxLogTailLines},
			// The limits count UTF-8 bytes: the padding has 3 for each character, and the index has 5.
			{strings.Repeat("订", (longLineBytes-5)/3), model.MaxLogBytes / longLineBytes, model.MaxLogTailBytes / longLineBytes},
		} {
			var actions script
			var expected []string
			for i := range c.startCount + omittedCount + c.endCount {
				text := fmt.Sprintf("%05d%s", i, c.padding)
				actions, expected = append(actions, newLog("info", text)), append(expected, "info "+text)
			}
			b := f.newBreakpoint()
			k := f.submitScript(b.action)
			b.waitForHit().continueWith(actions...)
			k.waitForResult()

			lines := f.readLog(k)
			require.Equal(t, c.startCount+2+c.endCount, len(lines), "the number of stored lines")
			require.Equal(t, expected[:c.startCount], lines[:c.startCount])
			require.Regexp(t, "^warn ", lines[c.startCount])
			require.Regexp(t, fmt.Sprintf(`^warn .*\b%d\b`, omittedCount), lines[c.startCount+1])
			require.Equal(t, expected[c.startCount+omittedCount:], lines[c.startCount+2:])
		}
	})
}
