package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
)

const maxBackwardClockStep = 10 * time.Second

var allFaults = []func(*simulation){
	(*simulation).killNode, (*simulation).stopNode, (*simulation).takeOverGroup,
	(*simulation).killWorker, (*simulation).partitionWorker, (*simulation).drainWorker,
	(*simulation).stepClockBack, (*simulation).stepClockForward,
}

// killNode terminates the owner. A commit in flight still reaches the ledger, where it is applied or fenced.
func (sim *simulation) killNode() {
	if sim.owner != nil {
		sim.recordEvent("node killed")
		sim.owner.exit()
	}
}

func (sim *simulation) stopNode() {
	n := sim.owner
	if n == nil || n.stopping {
		return
	}
	sim.recordEvent("node stopped")
	n.enqueueCommand(engine.Stop{HandOver: sim.drawChance(30)}, nil)
	n.stopping = true
	sim.scheduleAfter(5*time.Second, n.exit)
}

// takeOverGroup starts a new owner while the current owner keeps running for another 2 seconds.
func (sim *simulation) takeOverGroup() {
	if formerOwner := sim.owner; formerOwner != nil {
		sim.recordEvent("owner changed")
		sim.formerOwner = formerOwner
		sim.startNode("node" + strconv.Itoa(sim.acquisitionCount))
		sim.scheduleAfter(2*time.Second, formerOwner.exit)
	}
}

// pickActiveWorker returns a random worker that is neither dead nor draining, or nil if there is none.
func (sim *simulation) pickActiveWorker() *worker {
	isInactive := func(w *worker) bool { return w.dead || w.draining }
	return sim.pickRecent(slices.DeleteFunc(slices.Clone(sim.workers), isInactive))
}

func (sim *simulation) replaceWorker(w *worker) {
	start := sim.startWorker
	if w.endpoint != nil {
		start = func() { sim.startEndpoint(*w.endpoint) }
	}
	sim.scheduleAfter(sim.drawDuration(0, sim.pickOne(10*time.Millisecond, 2*time.Second)), start)
}

// killWorker simulates a process crash, which closes the connection, or a machine crash, which sends no disconnect.
func (sim *simulation) killWorker() {
	if w := sim.pickActiveWorker(); w != nil {
		sim.recordEvent("worker killed")
		w.dead = true
		if sim.drawChance(70) {
			sim.sendCommand(&engine.DisconnectClient{Client: w.name})
		}
		sim.replaceWorker(w)
	}
}

func (sim *simulation) partitionWorker() {
	if w := sim.pickActiveWorker(); w != nil {
		sim.recordEvent("worker partitioned")
		w.partitionedUntil = sim.elapsed + sim.drawDuration(0,
			sim.pickOne(2*time.Second, 6*time.Second, 6*time.Second, 20*time.Second))
		if sim.drawChance(30) {
			sim.sendCommand(&engine.DisconnectClient{Client: w.name})
		}
	}
}

func (sim *simulation) drainWorker() {
	w := sim.pickActiveWorker()
	if w == nil {
		return
	}
	sim.recordEvent("worker drained")
	w.draining, w.heartbeatDue = true, true
	w.releaseWaitingAttempts()
	w.sendReport()
	sim.scheduleAfter(sim.drawDuration(0, time.Second), func() {
		for _, a := range w.attempts {
			a.stop()
		}
	})
	sim.replaceWorker(w)
}

func (sim *simulation) stepClockBack() {
	sim.recordEvent("clock stepped back")
	sim.stepWallClock(-sim.drawDuration(time.Microsecond,
		sim.pickOne(5*time.Millisecond, time.Second, maxBackwardClockStep)))
}

func (sim *simulation) stepClockForward() {
	sim.recordEvent("clock stepped forward")
	sim.stepWallClock(sim.drawDuration(time.Microsecond, sim.pickOne(time.Second, 20*time.Second, 2*time.Hour)))
}
