package loadtest

import (
	"context"
	"time"
)

// MessageSystem is a [System] in which NATS messages run tasks.
type MessageSystem interface {
	// StartOutsideStream starts a NATS server on loopback with an empty stream, which Close removes.
	StartOutsideStream(ctx context.Context) error
	// AppendToStream returns after the stream has stored one message for each payload.
	AppendToStream(ctx context.Context, payloads []Payload) error
	// SaveStreamTrigger saves a trigger that reads the stream from its start.
	SaveStreamTrigger(ctx context.Context) error
	// SaveSubjectTrigger saves a trigger for the messages of PublishMessage.
	SaveSubjectTrigger(ctx context.Context) error
	// PublishMessage sends one message to the system's own broker, and returns after its task is on disk.
	PublishMessage(ctx context.Context, payload Payload) error
}

// requireMessageSystem adapts step, which needs a [MessageSystem], to a step of a workload.
func requireMessageSystem(
	step func(context.Context, *runState, MessageSystem) error,
) func(context.Context, *runState) error {
	return func(ctx context.Context, r *runState) error {
		system, ok := r.system.(MessageSystem)
		if !ok {
			return newUnsupportedError("triggers")
		}
		return step(ctx, r, system)
	}
}

func prepareTriggerWorkload(ctx context.Context, r *runState, system MessageSystem) error {
	if err := system.StartOutsideStream(ctx); err != nil {
		return err
	}
	return r.forEachBatch(ctx, nil, system.AppendToStream)
}

// runTriggerWorkload drains the stream. The latency of every task counts from the time when the trigger is saved.
func runTriggerWorkload(ctx context.Context, r *runState, system MessageSystem) error {
	savedAt := time.Now().UnixNano()
	for n := range r.expectedAt {
		r.expectedAt[n] = savedAt
	}
	return system.SaveStreamTrigger(ctx)
}

func preparePublishWorkload(ctx context.Context, _ *runState, system MessageSystem) error {
	return system.SaveSubjectTrigger(ctx)
}

func runPublishWorkload(ctx context.Context, r *runState, system MessageSystem) error {
	return r.submitIndividually(ctx, func(p Payload) error { return system.PublishMessage(ctx, p) })
}
