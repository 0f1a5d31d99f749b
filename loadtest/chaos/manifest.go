package chaos

import (
	"context"
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// The functions that subscribers run. Those named "pulled" have the executor jetstream, and the others nats.
const (
	// pulledFunction replies with results, and publishes them to resultStream.
	pulledFunction = "pulled"
	// pulledAckFunction uses only ack and nak, so its tasks have no result.
	pulledAckFunction     = "pulled-ack"
	pulledJobFunction     = "pulled-job"
	pulledOrderedFunction = "pulled-ordered"
	// requestedFunction sets no lease, so the node renews its leases for as long as the subscribers stay connected.
	requestedFunction        = "requested"
	requestedJobFunction     = "requested-job"
	requestedOrderedFunction = "requested-ordered"
)

// calledFunction has the executor http. A request that is open when its service is killed is a failure, so the function
// has more attempts than the others, and none of its tasks always fails.
const calledFunction = "called"

const (
	outsideConnection = "outside"
	// publicationFunction is the internal function whose tasks publish the results of pulledFunction.
	publicationFunction = model.PublishPrefix + outsideConnection

	// inputStream and resultStream are on the outside server. Each captures the subjects that start with its name.
	inputStream, resultStream = "input", "results"
	// embeddedPrefix starts the subjects of the trigger on the embedded broker.
	embeddedPrefix = "embedded"
)

// trigger is a message trigger, which is named after its function.
type trigger struct {
	function string
	// isOutside is true if it reads inputStream. isOrdered runs the messages of each subject in order.
	isOutside, isOrdered, isBatched bool
}

var triggers = []trigger{
	{function: streamedFunction.Name(), isOutside: true},
	{function: batchedFunction.Name(), isOutside: true, isBatched: true},
	{function: pulledOrderedFunction, isOutside: true, isOrdered: true},
	{function: requestedOrderedFunction, isOrdered: true},
}

// applyManifest saves the definitions that code cannot declare. outsideURL and serviceURL are where nodes reach the
// outside server and the HTTP service.
func applyManifest(ctx context.Context, http *api.Client, outsideURL, serviceURL string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "connections: [{name: %s, url: %q}]\nfunctions:\n", outsideConnection, outsideURL)
	lease := fmt.Sprint(", lease: ", model.MinLease)
	for name, settings := range map[string]string{
		pulledFunction: "executor: jetstream" + lease + fmt.Sprintf(
			", publish: {connection: %s, subject: %s.succeeded, failureSubject: %[2]s.dead}", outsideConnection, resultStream),
		pulledAckFunction:        "executor: jetstream" + lease,
		pulledJobFunction:        "executor: jetstream" + lease,
		pulledOrderedFunction:    "executor: jetstream, ordered: true" + lease,
		requestedFunction:        "executor: nats",
		requestedJobFunction:     "executor: nats" + lease,
		requestedOrderedFunction: "executor: nats, ordered: true" + lease,
	} {
		fmt.Fprintf(&text, "  - {name: %s, lostReruns: %d, maxAttempts: %d, backoff: {fixed: %s}, %s}\n",
			name, lostReruns, maxAttempts, backoffDelay, settings)
	}
	fmt.Fprintf(&text,
		"  - {name: %s, lostReruns: %d, maxAttempts: %[2]d, backoff: {fixed: %s}, executor: http, url: %q%s}\n",
		calledFunction, lostReruns, backoffDelay, serviceURL, lease)
	text.WriteString("triggers:\n")
	for _, t := range triggers {
		fmt.Fprintf(&text, "  - {name: %s, function: %[1]s, %s}\n", t.function, t.formatSettings())
	}
	_, err := http.ApplyManifest(ctx, "chaos.yaml", []byte(text.String()), false)
	return err
}

func (t trigger) formatSettings() string {
	settings := fmt.Sprintf("subject: '%s.*'", embeddedPrefix)
	if t.isOutside {
		settings = fmt.Sprintf("connection: %s, stream: %s", outsideConnection, inputStream)
	}
	if t.isOrdered {
		settings += ", key: subject"
	}
	if t.isBatched {
		settings += ", batch: {size: 10, wait: 500ms}"
	}
	return settings
}
