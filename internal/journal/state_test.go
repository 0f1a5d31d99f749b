package journal_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

type entry = model.JournalEntry

func newSuccess(name string) entry {
	return entry{Kind: model.EntryStepSucceeded, Name: name, Attempt: 1}
}

func newFailure(name string) entry { return entry{Kind: model.EntryStepFailed, Name: name, Attempt: 1} }

func newWait(name string, deadline model.Time) entry {
	return entry{Kind: model.EntryWaitStarted, Name: name, Target: "signal", WakeAt: deadline}
}

func newSignal(payload string, at model.Time) entry {
	return entry{Kind: model.EntrySignalReceived, Name: "signal", Result: []byte(payload), At: at}
}

func newAttemptFailure(attempt int, errorText string) entry {
	return entry{Kind: model.EntryAttemptFailed, Attempt: attempt, Error: errorText}
}

func newRetry(fromStep string) entry { return entry{Kind: model.EntryTaskRetried, Name: fromStep} }

// describeSteps returns "name state", followed by the result if there is one, for each step.
func describeSteps(entries []entry) (descriptions []string) {
	state := journal.NewState()
	for i := range entries {
		state.Apply(&entries[i])
	}
	for _, step := range state.Steps {
		description := fmt.Sprint(step.Name, " ", step.StateAt(100))
		if step.Result != nil {
			description += " " + string(step.Result)
		}
		descriptions = append(descriptions, description)
	}
	return descriptions
}

func TestStateAppliesEntries(t *testing.T) {
	finalFailure, concurrentFailure, concurrentCause := newFailure("a"), newFailure("a"), newFailure("b")
	finalFailure.IsFinal, concurrentFailure.IsConcurrent, concurrentCause.IsConcurrent = true, true, true
	refund, failedRelease := newSuccess("refund"), newFailure("release")
	refund.Target, failedRelease.Target = "charge", "reserve"
	child := entry{Kind: model.EntryChildStarted, Name: "c", Child: 2}
	newChildEnd := func(state model.State, result []byte) entry {
		return entry{Kind: model.EntryChildEnded, Child: 2, State: state, Result: result}
	}
	timeout := entry{Kind: model.EntryWaitTimedOut, Name: "w"}
	for name, scenario := range map[string]struct {
		entries  []entry
		expected []string
	}{
		"a signal after the deadline is left for the next wait": {
			[]entry{newWait("w", 5), newSignal("1", 6), timeout, newWait("x", 0)}, []string{"w failed", "x succeeded 1"},
		},
		"a signal before the deadline precedes a timeout": {
			[]entry{newWait("w", 5), newSignal("1", 5), timeout}, []string{"w succeeded 1"},
		},
		"run-now ends sleeps and no wait": {
			[]entry{{Kind: model.EntrySleepStarted, Name: "s", WakeAt: 200}, newWait("w", 200), {Kind: model.EntrySleepsEnded}},
			[]string{"s succeeded", "w waiting"},
		},
		"a failure with an unknown effect on the attempt is reopened": {
			[]entry{newFailure("a"), newSuccess("b"), newAttemptFailure(1, "1 item failed")},
			[]string{"a reopened", "b succeeded"},
		},
		"a failure before the cause of the attempt's error is kept": {
			[]entry{newFailure("a"), newFailure("b"), newAttemptFailure(1, `step "b": outage`)},
			[]string{"a failed", "b reopened"},
		},
		"a concurrent failure is reopened with a concurrent cause": {
			[]entry{concurrentFailure, concurrentCause, newAttemptFailure(1, `step "b": outage`)},
			[]string{"a reopened", "b reopened"},
		},
		"a concurrent failure before a sequential cause is kept": {
			[]entry{concurrentFailure, newFailure("b"), newAttemptFailure(1, `step "b": outage`)},
			[]string{"a failed", "b reopened"},
		},
		"a handled failure of an earlier attempt is kept": {
			[]entry{newFailure("a"), newSuccess("b"), newAttemptFailure(2, "outage")}, []string{"a failed", "b succeeded"},
		},
		"a final failure survives a failed attempt": {
			[]entry{finalFailure, newAttemptFailure(1, `step "a": outage`)}, []string{"a failed"},
		},
		"a child's later success leaves a seen failure in force": {
			[]entry{child, newChildEnd(model.Dead, nil), newChildEnd(model.Succeeded, []byte("7"))}, []string{"c failed"},
		},
		"a retry adopts a child's later success, so that no second child is created": {
			[]entry{child, newChildEnd(model.Dead, nil), newChildEnd(model.Succeeded, []byte("7")), newRetry("")},
			[]string{"c succeeded 7"},
		},
		"a child that the parent's cancellation ends after the retry is reopened": {
			[]entry{child, newRetry(""), newChildEnd(model.Cancelled, nil)}, []string{"c reopened"},
		},
		"a second cancellation of that child fails its step": {
			[]entry{child, newRetry(""), newChildEnd(model.Cancelled, nil), child, newChildEnd(model.Cancelled, nil)},
			[]string{"c failed"},
		},
		"a retry reopens a final failure": {[]entry{finalFailure, newRetry("")}, []string{"a reopened"}},
		"a retry from a step returns the signals of later waits": {
			[]entry{newSuccess("a"), newSuccess("b"), newWait("w", 0), newSignal("1", 1), newRetry("b"), newWait("w", 0)},
			[]string{"a succeeded", "w succeeded 1"},
		},
		"a retry from a wait needs a new signal, also after another retry": {
			[]entry{newSuccess("a"), newWait("w", 0), newSignal("1", 1), newRetry("w"), newRetry("a"), newWait("w", 0)},
			[]string{"w waiting"},
		},
		"a retry discards the steps from the first compensated one": {
			[]entry{newSuccess("reserve"), newSuccess("charge"), newSuccess("notify"), refund, newRetry("")},
			[]string{"reserve succeeded"},
		},
		"a retry of compensations reopens only the failed ones": {
			[]entry{
				newSuccess("reserve"), newSuccess("charge"), newFailure("ship"), refund, failedRelease,
				{Kind: model.EntryTaskRetried, State: model.Dead},
			},
			[]string{"reserve succeeded", "charge succeeded", "ship failed", "refund succeeded", "release reopened"},
		},
	} {
		assert.Equal(t, scenario.expected, describeSteps(scenario.entries), name)
	}
}

func TestWaitsReadSignalsInOrderOfArrival(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var entries []entry
		waitCount, signalCount := 0, 0
		for _, isSignal := range rapid.SliceOf(rapid.Bool()).Draw(t, "isSignal") {
			if isSignal {
				entries, signalCount = append(entries, newSignal(strconv.Itoa(signalCount), 1)), signalCount+1
			} else {
				entries, waitCount = append(entries, newWait(strconv.Itoa(waitCount), 0)), waitCount+1
			}
		}
		var expected []string
		for i := range waitCount {
			if expected = append(expected, fmt.Sprint(i, " waiting")); i < signalCount {
				expected[i] = fmt.Sprint(i, " succeeded ", i)
			}
		}
		require.Equal(t, expected, describeSteps(entries))
	})
}
