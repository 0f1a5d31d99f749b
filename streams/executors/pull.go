package executors

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/internal/model"
)

// The statuses with which JetStream ends a pull. Client libraries compare the texts.
const (
	statusHeartbeat        = "100 Idle Heartbeat"
	statusNoMessages       = "404 No Messages"
	statusExpired          = "408 Request Timeout"
	statusTooManyPulls     = "409 Exceeded MaxWaiting"
	statusMaxBytesReached  = "409 Message Size Exceeds MaxBytes"
	statusBatchCompleted   = "409 Batch Completed"
	statusConsumerDeleted  = "409 Consumer Deleted"
	statusLeadershipChange = "409 Leadership Change"
	statusPushConsumer     = "409 Consumer is push based"
	statusNoResponders     = "503"
)

// pull is a subscriber's request for messages.
type pull struct {
	// remainingBytes applies only if hasByteLimit is set. The last message may exceed it.
	remainingCount, remainingBytes int
	hasByteLimit                   bool
	// expiresAt is zero if the pull does not expire.
	expiresAt time.Time
	heartbeat time.Duration
	// noWait ends the pull as soon as it has received the tasks that are due.
	noWait, hasReceived bool
	// isPush is set for the pull of a push consumer, whose client would take a final status for a message.
	isPush bool
}

func parsePull(body []byte, now time.Time) (*pull, error) {
	var request server.JSApiConsumerGetNextRequest
	var err error
	if text := string(bytes.TrimSpace(body)); strings.HasPrefix(text, "{") {
		err = json.Unmarshal(body, &request)
	} else if text != "" {
		request.Batch, err = strconv.Atoi(text)
	}
	if err != nil {
		return nil, model.Invalid.Errorf("Bad Request - the pull is neither a number nor a JSON object")
	}
	p := &pull{
		remainingCount: max(1, request.Batch), remainingBytes: request.MaxBytes, hasByteLimit: request.MaxBytes > 0,
		heartbeat: request.Heartbeat, noWait: request.NoWait,
	}
	if request.Expires > 0 {
		p.expiresAt = now.Add(request.Expires)
	}
	return p, nil
}
