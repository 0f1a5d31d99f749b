package notifier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/rondo/rondo/callbacks/channels"
	"github.com/rondo/rondo/functions"
)

// deliverMessage runs one attempt of a channel's task. The task's checkpoint lists the recipients to which an email has
// been delivered, so that a retry sends only to the others.
func deliverMessage(ctx context.Context, sender *channels.Sender, id string, payload json.RawMessage) error {
	delivered, err := functions.Checkpoint[[]string](ctx)
	if err != nil {
		return err
	}
	err = sender.Send(ctx, channels.Message{ID: id, Payload: payload, Delivered: delivered})
	partial, ok := errors.AsType[*channels.RecipientError](err)
	// If every recipient is rejected, the likely cause is the mail server's configuration, so the error stays retriable.
	if !ok || len(partial.Delivered) == 0 {
		return err
	}
	if saveErr := functions.SaveCheckpoint(ctx, partial.Delivered); saveErr != nil {
		err = fmt.Errorf("%w; a retry may repeat the email: %w", err, saveErr)
	}
	if partial.Temporary {
		return err
	}
	return functions.Permanent(err)
}

// classifyDeliveryError wraps err with the retry behavior that the receiver's HTTP response calls for.
func classifyDeliveryError(ctx context.Context, err error) error {
	response, isResponse := errors.AsType[*channels.ResponseError](err)
	switch {
	case !isResponse:
	case response.Status == http.StatusGone:
		return functions.Permanent(err)
	case response.Status == http.StatusTooManyRequests:
		return functions.Throttled(ctx, response.RetryAfter, err)
	case response.RetryAfter > 0:
		return functions.RetryAfter(response.RetryAfter, err)
	}
	return err
}
