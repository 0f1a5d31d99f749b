package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/streams"
)

// These functions send the JetStream requests that the client library lacks, or whose replies it converts to types that
// omit fields.

// restoreTimeout applies to each chunk of a snapshot. The first one creates all consumers.
const restoreTimeout = 15 * time.Second

// formatAPISubject returns the subject that one of the server's templates gives for the event stream.
func formatAPISubject(template string) string { return fmt.Sprintf(template, streams.EventStreamName) }

// sendRequest returns the body of the reply to a request, or the JetStream error that it contains.
func sendRequest(
	ctx context.Context, conn *nats.Conn, subject string, body []byte, timeout time.Duration,
) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil || len(reply.Data) == 0 {
		return nil, err
	}
	var response server.ApiResponse
	if err := json.Unmarshal(reply.Data, &response); err != nil {
		return nil, err
	}
	return reply.Data, response.ToError()
}

func requestJSON(ctx context.Context, conn *nats.Conn, subject string, request, response any) error {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = sendRequest(ctx, conn, subject, body, jetStreamTimeout)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, response)
}

// fetchConsumers returns all consumers of the event stream.
func fetchConsumers(ctx context.Context, conn *nats.Conn) (consumers []*server.ConsumerInfo, _ error) {
	for {
		var page server.JSApiConsumerListResponse
		request := server.ApiPagedRequest{Offset: len(consumers)}
		if err := requestJSON(ctx, conn, formatAPISubject(server.JSApiConsumerListT), request, &page); err != nil {
			return nil, err
		}
		if len(page.Missing) > 0 {
			return nil, fmt.Errorf("the consumers %q have not reported their state", page.Missing)
		}
		if consumers = append(consumers, page.Consumers...); len(page.Consumers) == 0 || len(consumers) >= page.Total {
			return consumers, nil
		}
	}
}
