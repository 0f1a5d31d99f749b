package executors

import (
	"context"
	"errors"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// deleteStream answers the admin's request to delete the task stream. It deletes it while no round is open: JetStream
// sends "Consumer Deleted" to the inboxes of an open round, and a client library then ends its consumer loop.
func (a *consumerAPI) deleteStream(ctx context.Context, msg *nats.Msg) {
	x := a.loop.pulls
	err := a.loop.call(ctx, x.suspendRounds)
	if err == nil {
		err = x.stream.js.DeleteStream(ctx, streams.TaskStreamName)
	}
	a.loop.post(x.resumeRounds)
	switch {
	case err == nil:
		respondWithJSON(msg, server.JSApiStreamDeleteResponse{Type: server.JSApiStreamDeleteResponseType, Success: true})
	case errors.Is(err, jetstream.ErrStreamNotFound):
		respondWithError(msg, model.NotFound.Errorf("stream not found"), server.JSStreamNotFoundErr)
	default:
		respondWithError(msg, model.Unavailable.Errorf("delete the stream %s: %v", streams.TaskStreamName, err), 0)
	}
}

// suspendRounds starts no round until resumeRounds, and calls done once the open rounds have ended.
func (x *pullExecutor) suspendRounds(done func()) {
	x.onSuspended = sync.OnceFunc(done)
	x.notifyIfSuspended()
}

func (x *pullExecutor) notifyIfSuspended() {
	if x.onSuspended != nil && x.openRoundCount == 0 {
		x.onSuspended()
	}
}

// resumeRounds prepares each carrier again, because its consumer may have been deleted.
func (x *pullExecutor) resumeRounds() {
	x.onSuspended = nil
	for _, c := range x.carriers {
		if c.round == nil && !c.isPreparing {
			c.prepare()
		}
	}
}
