package triggers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// Error codes of the JetStream API that the jetstream package does not name.
const (
	codeWorkQueueHasConsumer  jetstream.ErrorCode = 10099
	codeWorkQueueFilterInUse  jetstream.ErrorCode = 10100
	codeMaxAckPendingExceeded jetstream.ErrorCode = 10121
)

// getErrorCode returns the JetStream API's code of err, or 0.
func getErrorCode(err error) jetstream.ErrorCode {
	if apiError, ok := errors.AsType[*jetstream.APIError](err); ok {
		return apiError.ErrorCode
	}
	return 0
}

// explainError returns the text that tells a user what err means for the stream at location, and what to do.
func explainError(err error, location streamLocation) string {
	connection, stream := location.Connection, location.Stream
	switch code := getErrorCode(err); {
	case stream == "": // the trigger is deleted, and err names the stream
	case code == jetstream.JSErrCodeStreamNotFound:
		return fmt.Sprintf("the stream %q does not exist in the account of the connection %q; "+
			"create it, or correct the trigger's stream", stream, connection)
	case code == jetstream.JSErrCodeJetStreamNotEnabled, code == jetstream.JSErrCodeJetStreamNotEnabledForAccount,
		errors.Is(err, nats.ErrNoResponders):
		return fmt.Sprintf("JetStream is not enabled or not running for the connection %q; "+
			"enable it for the server and the account, and check the connection's domain", connection)
	case code == codeWorkQueueHasConsumer, code == codeWorkQueueFilterInUse:
		return fmt.Sprintf("the stream %q has work-queue retention, and another consumer reads the same subjects; "+
			"delete that consumer, or give both filters that do not overlap", stream)
	case code == jetstream.JSErrCodeMaximumConsumersLimit:
		return fmt.Sprintf("the stream %q allows no more consumers; raise max_consumers of the stream or its account", stream)
	case code == jetstream.JSErrCodeConsumerNotFound:
		return "the trigger's consumer was deleted or is unavailable; it is being created again"
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("JetStream did not respond on the connection %q within %s; "+
			"check that its servers are running and have a leader", connection, requestTimeout)
	}
	return model.SanitizeText(strings.TrimPrefix(err.Error(), "nats: "))
}
