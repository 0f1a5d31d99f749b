package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

const submittedPrefix = `{"n":`

const maxPayloadBytes = 2000

// client models the SDK's submitter: it numbers its frames and resends each one unchanged until a reply arrives.
type client struct {
	peer
	frameCount    int64
	pendingFrames []int64
}

// generateWork submits a frame of tasks, triggers a job manually, or generates messages.
func (sim *simulation) generateWork() {
	if sim.hasTriggers && sim.drawChance(70) {
		sim.messages.generateMessages()
	} else if n := sim.IntN(len(sim.functions) + len(sim.jobs)); n < len(sim.functions) {
		sim.pickOne(sim.clients...).submitFrame()
	} else {
		sim.triggerJob(sim.jobs[n-len(sim.functions)])
	}
}

func (c *client) submitFrame() {
	sim := c.sim
	var submissions []model.Submission
	for range sim.pickOne(1, 1, 2, 3, 5) {
		submissions = append(submissions, sim.generateSubmission(sim.pickOne(sim.functions...)))
	}
	if sim.drawChance(2) {
		// Tasks with identical options share queue index rows and envelopes.
		for range 20 {
			similar := submissions[0]
			similar.Payload, similar.IdempotentID, similar.DedupFor = sim.generatePayload(), "", 0
			submissions = append(submissions, similar)
		}
	}
	c.frameCount++
	c.pendingFrames = append(c.pendingFrames, c.frameCount)
	frame := model.Frame{Client: c.name, Sequence: c.frameCount, AckedSequence: c.pendingFrames[0] - 1}
	buildCommand := func() *engine.Submit { return &engine.Submit{Frame: frame, Submissions: submissions} }
	sendWithRetry(&c.peer, buildCommand, func(reply *engine.Submit, _ time.Duration) {
		c.pendingFrames = slices.DeleteFunc(c.pendingFrames, func(number int64) bool { return number == frame.Sequence })
		sim.checker.checkSubmitReply(reply)
	})
}

// generatePayload returns a payload that is unique within the simulation.
func (sim *simulation) generatePayload() []byte {
	sim.submissionCount++
	payload := fmt.Appendf(nil, "%s%d}", submittedPrefix, sim.submissionCount)
	if sim.submissionCount%5 == 0 { // the ledger stores a large payload in a row of its own
		payload = append(payload, bytes.Repeat([]byte(" "), 1<<10)...)
	}
	return payload
}

func (sim *simulation) generateSubmission(function string) model.Submission {
	s := model.Submission{Function: function, Payload: sim.generatePayload()}
	if function != debouncedFunction && sim.drawChance(35) {
		s.IdempotentID, s.DedupFor = sim.pickOne("i", "j"), sim.pickOne(0, 0, time.Second)
	}
	switch n := sim.IntN(100); {
	case n < 10:
		s.Delay = sim.drawDuration(time.Millisecond, 2*time.Second)
	case n < 15:
		s.RunAt = sim.getWallTime().Add(sim.drawDuration(-time.Second, 2*time.Second))
	}
	if sim.drawChance(12) {
		s.ExpiresIn = s.Delay + sim.drawDuration(time.Millisecond, time.Second)
	}
	switch function {
	case sceneFunction, secondSceneFunction:
		s.Report, s.Failure = true, sim.pickOne("", "it failed")
	case keyedFunction, orderedFunction:
		s.Key = sim.pickOne("x", "x", "y", "z", "", "", "")
	case debouncedFunction:
		if s.Key = sim.pickOne("x", "x", "y", "z"); sim.drawChance(50) {
			s.IdempotentID, s.DedupFor = fmt.Sprint(sim.IntN(8)), longDedupFor
		}
	}
	s.Priority = sim.pickOne(0, 0, 0, 0, 1, -1)
	sim.requireNoError(s.Validate(maxPayloadBytes))
	return s
}
