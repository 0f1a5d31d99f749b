package relay

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/streams"
)

const (
	// drainTimeout limits how long a stopping relay waits for acknowledgements. It stops earlier if none has arrived for
	// drainIdleTimeout.
	drainTimeout      = time.Second
	drainIdleTimeout  = 200 * time.Millisecond
	drainPollInterval = 20 * time.Millisecond
)

// drainConsumers suspends the deliveries to durable consumers, and waits until their clients have acknowledged the
// events that they have received. Those events would otherwise be delivered again after the restart. No event may be
// published after the call.
func drainConsumers(js jetstream.JetStream) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	// The pause must outlast the final check. It expires by itself in a stream that the next owner adopts.
	resumeAt := time.Now().Add(2 * drainTimeout)
	for previousCount, changedAt := -1, time.Now(); time.Since(changedAt) < drainIdleTimeout; {
		infos, err := fetchConsumers(ctx, js.Conn())
		if err != nil {
			return
		}
		outstandingCount := 0
		for _, info := range infos {
			if info.Config.Durable == "" {
				continue
			}
			outstandingCount += info.NumAckPending
			if info.NumPending > 0 && !info.Paused {
				outstandingCount++
				_, _ = js.PauseConsumer(ctx, streams.EventStreamName, info.Name, resumeAt) // a failure causes redeliveries
			}
		}
		if outstandingCount == 0 {
			return
		}
		if outstandingCount != previousCount {
			previousCount, changedAt = outstandingCount, time.Now()
		}
		time.Sleep(drainPollInterval)
	}
}
