package engine

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// Submit creates tasks from validated submissions.
type Submit struct {
	// Owner is the submitter's [model.Caller.Owner]. If it is empty, the node owns the tasks.
	Owner string
	// Frame identifies the request if it comes from an SDK, which may resend it.
	Frame       model.Frame
	Submissions []model.Submission

	Receipts []model.Receipt
	// WithoutWorkers lists the functions of the submissions that have no worker now.
	WithoutWorkers []string
	// Registered lists, sorted, the functions that have ever had a worker. It must not be modified.
	Registered []string
	// Promoted lists the registered functions that a report has turned into scenes.
	Promoted []string
	Err      error
}

// Cost implements [Command].
func (c *Submit) Cost() Cost { return computeSubmissionCost(c.Submissions) }

func computeSubmissionCost(submissions []model.Submission) Cost {
	cost := Cost{Rows: len(submissions)}
	for i := range submissions {
		s := &submissions[i]
		cost.Bytes += len(s.Payload) + len(s.IdempotentID) + len(s.RoutingKey) + len(s.BizNo) + len(s.Key) +
			len(s.Trace) + len(s.Failure)
	}
	return cost
}

func (c *Submit) planReads(e *Engine, reads *ledger.ReadSet) {
	if c.Frame.Client != "" {
		e.frames.planClientRead(reads, c.Frame.Client)
	}
	e.submitter.planSubmissionReads(reads, c.Submissions)
}

func (c *Submit) apply(e *Engine) {
	createTasks := func() (receipts []model.Receipt, err error) {
		receipts, c.Promoted, err = e.submitter.createTasks(c.Submissions, cmp.Or(c.Owner, model.NodeOwner))
		return receipts, err
	}
	if c.Frame.Client != "" {
		c.Receipts, c.Err = e.frames.processOnce(c.Frame, len(c.Submissions), createTasks)
	} else {
		c.Receipts, c.Err = createTasks()
	}
	c.Registered = e.functions.RegisteredNames()
	for i := range c.Submissions {
		name := c.Submissions[i].Function
		if (i == 0 || name != c.Submissions[i-1].Function) && e.dispatcher.GetFunctionStatus(name).WorkerCount == 0 {
			c.WithoutWorkers = append(c.WithoutWorkers, name)
		}
	}
}
