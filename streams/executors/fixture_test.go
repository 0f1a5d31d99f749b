package executors

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

const testToken = "app"

// newTestLoop returns a loop that does not run. The test advances its uptime.
func newTestLoop() *loop {
	l := newLoop()
	l.config, l.uptime = &Config{Group: "g", MaxPayloadBytes: 100}, time.Second
	l.pulls, l.requests = newPullExecutor(l, nil, nil), newRequestExecutor(l)
	return l
}

// addSentAttempt adds the first attempt of the task with taskID to e.
func addSentAttempt(e *endpoint, claim *wire.Envelope, taskID int64) *attempt {
	a := e.addAttempt(claim, &wire.TaskAssignment{Id: taskID, Attempt: 1, Payload: []byte("1")})
	a.markSent()
	return a
}

func listOutcomes(e *endpoint) (outcomes []model.Outcome) {
	for _, result := range e.unreported.results {
		outcomes = append(outcomes, model.Outcome(result.Outcome))
	}
	return outcomes
}
