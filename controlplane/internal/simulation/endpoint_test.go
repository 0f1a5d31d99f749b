package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

var endpointOperations = []func(*simulation){
	(*simulation).changeExecutor, (*simulation).changeDemand, (*simulation).changeDemand, (*simulation).changePartitions,
}

// listExecutors returns the executors that the scenario's endpointFunction can have. That of jobs cannot have the
// executor nats, which rejects broadcasts.
func (s *scenario) listExecutors() []model.Executor {
	if s.endpointFunction == jobFunction {
		return []model.Executor{model.ExecutorWorker, model.ExecutorJetStream, model.ExecutorJetStream}
	}
	return []model.Executor{model.ExecutorWorker, model.ExecutorJetStream, model.ExecutorNATS}
}

// startEndpoints starts one endpoint for all partitions with each executor, and some that pin partitions or receive
// broadcasts.
func (sim *simulation) startEndpoints() {
	for _, executor := range slices.Compact(sim.listExecutors()[1:]) {
		sim.startEndpoint(model.Endpoint{Executor: executor})
	}
	for range sim.drawInt(1, 2) {
		sim.startEndpoint(model.Endpoint{Executor: model.ExecutorJetStream, Partitions: sim.drawPartitions()})
	}
	for range sim.drawInt(0, 2) {
		sim.startEndpoint(model.Endpoint{Executor: model.ExecutorJetStream, IsBroadcast: true})
	}
}

// startEndpoint starts a worker that stands for subscribers. It does not join, and sends its offer with each report.
func (sim *simulation) startEndpoint(offer model.Endpoint) {
	offer.Function = sim.endpointFunction
	name := model.FormatEndpointID(offer.Executor, strconv.Itoa(len(sim.workers)))
	w := &worker{sim: sim, name: name, slots: sim.drawInt(1, 4), endpoint: &offer}
	sim.workers = append(sim.workers, w)
	w.runHeartbeat()
}

func (sim *simulation) drawPartitions() []int {
	return sim.pickOne([]int{0}, []int{1}, []int{0, 2}, []int{1, 2, 3})
}

func (w *worker) sendEndpointStatus(
	status *wire.WorkerStatus, onReply func(c *engine.ReportWorkerStatus, sentAt time.Duration),
) {
	offer, slots := w.endpoint, w.slots
	if w.draining || w.sim.elapsed < w.unsubscribedUntil {
		offer = nil
	}
	if w.sim.elapsed < w.saturatedUntil {
		slots = 0
	}
	sendWithRetry(&w.peer, func() *engine.ReportEndpointStatus {
		return &engine.ReportEndpointStatus{Status: status, Endpoint: offer, Slots: slots}
	}, func(c *engine.ReportEndpointStatus, sentAt time.Duration) { onReply(&c.ReportWorkerStatus, sentAt) })
}

// changeEndpoint applies change to a random live endpoint for which isEligible is true, and reports its new state.
func (sim *simulation) changeEndpoint(isEligible func(*model.Endpoint) bool, change func(*worker)) {
	isExcluded := func(w *worker) bool { return w.dead || w.endpoint == nil || !isEligible(w.endpoint) }
	if candidates := slices.DeleteFunc(slices.Clone(sim.workers), isExcluded); len(candidates) > 0 {
		w := sim.pickOne(candidates...)
		change(w)
		w.heartbeatDue = true
		w.sendReport()
	}
}

// changeDemand changes the slots of an endpoint, or temporarily takes away all of its slots or its subscribers.
func (sim *simulation) changeDemand() {
	sim.changeEndpoint(func(*model.Endpoint) bool { return true }, func(w *worker) {
		switch until := sim.elapsed + sim.drawDuration(0, 3*time.Second); sim.IntN(4) {
		case 0:
			w.unsubscribedUntil = until
		case 1:
			w.saturatedUntil = until
		default:
			w.slots = sim.drawInt(1, 4)
		}
	})
}

func (sim *simulation) changePartitions() {
	sim.changeEndpoint(func(e *model.Endpoint) bool { return len(e.Partitions) > 0 }, func(w *worker) {
		w.endpoint = new(*w.endpoint) // the engine may still refer to the previous offer
		w.endpoint.Partitions = sim.drawPartitions()
	})
}

// changeExecutor replaces the definition of endpointFunction, which draws its executor again.
func (sim *simulation) changeExecutor() {
	change := new(engine.ApplyManifest)
	sim.addDefinition(&change.Manifest, sim.endpointFunction)
	sim.sendCommand(change)
}
