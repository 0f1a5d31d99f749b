package simulation

import (
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
)

// replyTimeout is how long a peer waits for a reply before it resends the request.
const replyTimeout = 700 * time.Millisecond

// peer is a client or worker process that exchanges messages with the group's owner.
type peer struct {
	sim  *simulation
	name string
	dead bool
	// partitionedUntil is the time until which all messages to and from the peer are dropped.
	partitionedUntil time.Duration
}

// transmitMessage simulates one message to or from p and calls onArrival for each copy that is delivered. With faults
// enabled, the message may be lost, duplicated, or delayed and therefore reordered.
func (p *peer) transmitMessage(onArrival func()) {
	sim := p.sim
	if p.dead || sim.elapsed < p.partitionedUntil {
		return
	}
	copies := 1
	if sim.faultsEnabled && sim.drawChance(sim.lossPercent) {
		copies = 0
		sim.recordEvent("message lost")
	} else if sim.faultsEnabled && sim.drawChance(sim.duplicatePercent) {
		copies = 2
		sim.recordEvent("message duplicated")
	}
	for n := range copies {
		delay := sim.drawDuration(50*time.Microsecond, 400*time.Microsecond)
		if n > 0 || sim.faultsEnabled && sim.drawChance(sim.delayPercent) {
			delay = sim.drawDuration(0, sim.pickOne(5*time.Millisecond, 500*time.Millisecond, 6*time.Second))
			sim.recordEvent("message delayed")
		}
		sim.scheduleAfter(delay, onArrival)
	}
}

// pickReceivingNode returns the node that receives a message: the owner, a running former owner, or nil.
func (sim *simulation) pickReceivingNode() *node {
	if sim.formerOwner != nil && !sim.formerOwner.dead && sim.drawChance(50) {
		return sim.formerOwner
	}
	return sim.owner
}

// sendOnce sends a request without retries. Each delivered copy becomes a separate command.
func sendOnce[C engine.Command](p *peer, buildCommand func() C, onReply func(C)) {
	p.transmitMessage(func() {
		if n := p.sim.pickReceivingNode(); n != nil {
			c := buildCommand()
			n.enqueueCommand(c, func() { p.transmitMessage(func() { onReply(c) }) })
		}
	})
}

// sendWithRetry resends a request until a reply arrives within replyTimeout, and passes onReply the send time of the
// answered request. Late replies are dropped.
func sendWithRetry[C engine.Command](p *peer, buildCommand func() C, onReply func(c C, sentAt time.Duration)) {
	sentAt, waiting := p.sim.elapsed, true
	sendOnce(p, buildCommand, func(c C) {
		if waiting && !p.dead {
			waiting = false
			onReply(c, sentAt)
		}
	})
	p.sim.scheduleAfter(replyTimeout, func() {
		if waiting && !p.dead {
			waiting = false
			sendWithRetry(p, buildCommand, onReply)
		}
	})
}
