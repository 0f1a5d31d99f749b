package chaos

import (
	"context"
	"fmt"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/streams"
)

// Counts summarizes how much work was checked and how much of it the faults affected.
type Counts struct {
	// Tasks counts all tasks in the ledger. Acknowledged, Duplicates and Unanswered count submissions by their reply.
	Tasks        int `json:"tasks"`
	Acknowledged int `json:"acknowledged"`
	Duplicates   int `json:"duplicates"`
	Unanswered   int `json:"unanswered"`
	Waits        int `json:"waits"`
	// LostAttempts counts the attempts that were lost or interrupted.
	LostAttempts int `json:"lost_attempts"`
	Batches      int `json:"batches"`
	Runs         int `json:"runs"`
	Callbacks    int `json:"callbacks"`
	// Deliveries counts the attempts that subscribers received, and Confirmations their confirmed reports of success.
	Deliveries    int `json:"deliveries"`
	Confirmations int `json:"confirmations"`
	// OutsideMessages counts the messages in the outside stream, and EmbeddedMessages the acknowledged requests.
	OutsideMessages  int `json:"outside_messages"`
	EmbeddedMessages int `json:"embedded_messages"`
	PublishedResults int `json:"published_results"`
	// Steps counts the recorded steps of durable tasks, and UnrecordedStepCalls the calls that a fault has interrupted
	// before their record. Signals counts the acknowledged signals.
	Steps               int `json:"steps"`
	UnrecordedStepCalls int `json:"unrecorded_step_calls"`
	Signals             int `json:"signals"`
	CompensatedTasks    int `json:"compensated_tasks"`
	// Events counts the distinct events that the durable consumer received.
	Events int `json:"events"`
}

// checker compares three records of a run: the ledger's rows, the client history and the journals.
type checker struct {
	ledgerRows
	*violationLog
	journalContent
	history *clientHistory
	counts  Counts
}

func checkInvariants(
	ctx context.Context, db dialect.Database, directory string, history *clientHistory, violations *violationLog,
) (Counts, error) {
	journals, err := readJournals(directory)
	if err != nil {
		return Counts{}, fmt.Errorf("read the journals: %w", err)
	}
	c := &checker{violationLog: violations, history: history, journalContent: journals}
	if err := db.View(ctx, c.readTables); err != nil {
		return c.counts, fmt.Errorf("read the ledger: %w", err)
	}
	c.counts.Tasks = len(c.tasks)
	c.checkSubmits()
	c.checkAttempts()
	c.checkIdempotentIDs()
	c.checkConcurrencyLimit()
	c.checkCallbacks()
	c.checkFirings()
	c.checkBatches()
	c.checkRuns()
	c.checkDurableTasks()
	c.checkDeliveries()
	c.checkConfirmations()
	c.checkTriggers()
	c.checkPublishedResults()
	c.checkEventConsumer()
	c.checkFinalState()
	return c.counts, nil
}

func (c *checker) checkFinalState() {
	var deadCount int64
	for _, t := range c.tasks {
		if t.state == model.Dead {
			deadCount++
		}
	}
	if c.claimCount != 0 || c.queueRangeCount != 0 || c.storedLiveCount != 0 || c.storedDeadCount != deadCount {
		c.addViolation(RuleNoLeakedState, "%d claims and %d queue ranges remain; the stored counts are %d live and %d "+
			"dead tasks, expected 0 and %d",
			c.claimCount, c.queueRangeCount, c.storedLiveCount, c.storedDeadCount, deadCount)
	}
	stream, expectedCount := c.history.eventStream, min(c.lastEventID-c.firstEventID+1, streams.MaxEvents)
	if stream == nil {
		return // the run stalled before probeEventStream, and that violation is already recorded
	}
	if int64(stream.LastSeq) != c.lastEventID || int64(stream.Msgs) < expectedCount {
		c.addViolation(RuleEventsRelayed, "the stream has %d events up to id %d, expected at least %d up to id %d",
			stream.Msgs, stream.LastSeq, expectedCount, c.lastEventID)
	}
}
