package engine

import (
	"cmp"
	"time"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/controlplane/internal/diagnostics"
	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// orderTimeReserve is how far ahead of the last order time its stored bound is set, so that few submits write it.
const orderTimeReserve = 100 * time.Millisecond

// flowKeys derives the flow control key of a task, and allocates the due times that keep ordered tasks in submit order.
type flowKeys struct {
	cycle       *cycle.State
	functions   *catalog.Functions
	counters    *diagnostics.Counters
	expressions expr.KeyCache
	// lastOrderTime has the latest due time that this engine has allocated for each function.
	lastOrderTime map[*catalog.Function]model.Time
}

func newFlowKeys(state *cycle.State, functions *catalog.Functions, counters *diagnostics.Counters) *flowKeys {
	return &flowKeys{
		cycle: state, functions: functions, counters: counters, lastOrderTime: map[*catalog.Function]model.Time{},
	}
}

// resolveSubmittedKey returns the key of a submission's task under the function's current settings. The service has
// evaluated the key expression outside the cycle, so it is evaluated here only if it has changed since.
func (k *flowKeys) resolveSubmittedKey(submission *model.Submission) (key string, isDerived bool) {
	if submission.Key != "" && submission.KeyExpression == "" {
		return submission.Key, false
	}
	switch f := k.functions.Find(submission.Function); {
	case f == nil:
	case submission.Key != "" && submission.KeyExpression == f.KeySource.Expression:
		key = submission.Key
	default:
		key = k.deriveKey(f, submission.Payload, submission.Report)
	}
	return key, key != ""
}

// deriveKey returns the key of a task whose submitter chose none. The task can no longer be rejected, so if the
// expression fails, a report gets the hash of its arguments and any other task gets [model.NoKey] or no key.
func (k *flowKeys) deriveKey(f *catalog.Function, payload []byte, isReport bool) string {
	if source := f.KeySource.Expression; source != "" {
		args := expr.ParseArgs(payload)
		if key, err := k.expressions.Evaluate("key", source, args); err == nil {
			return key
		} else if isReport {
			return args.Hash()
		}
	}
	if f.KeySource.Required {
		return model.NoKey
	}
	return ""
}

// computeCurrentKey returns the key that the stored task t has under its function's current settings.
func (k *flowKeys) computeCurrentKey(t *model.Task) string {
	f := k.functions.Find(t.Function)
	if f == nil || t.HasExplicitKey() {
		return t.FlowKey
	}
	return k.deriveKey(f, t.Payload, t.Kind == model.RetryTask)
}

// allocateOrderTime returns a due time that is not before that of any live task of f,
// even if the clock has stepped back or is behind the previous owner's.
func (k *flowKeys) allocateOrderTime(f *catalog.Function) model.Time {
	if k.counters.CountLiveTasks(f.Name) == 0 {
		return k.setLastOrderTime(f, k.cycle.Now)
	}
	return k.setLastOrderTime(f, max(k.cycle.Now, cmp.Or(k.lastOrderTime[f], f.OrderedUntil)))
}

// allocateUnusedOrderTime is allocateOrderTime for a task that was queued before, and so needs a new due time.
func (k *flowKeys) allocateUnusedOrderTime(f *catalog.Function) model.Time {
	return k.setLastOrderTime(f, k.allocateOrderTime(f)+1)
}

// recordStart keeps the next task of a debounced key from being due before t, which has started.
func (k *flowKeys) recordStart(t *model.Task) {
	if !t.HasKeyOrPriority() {
		return
	}
	if f := k.functions.Find(t.Function); f.Policy.KeyRules.Debounce > 0 {
		k.setLastOrderTime(f, max(t.DueAt, k.allocateOrderTime(f)))
	}
}

// setLastOrderTime records and returns orderTime, and keeps f.OrderedUntil within orderTimeReserve after it.
func (k *flowKeys) setLastOrderTime(f *catalog.Function, orderTime model.Time) model.Time {
	k.lastOrderTime[f] = orderTime
	if reserve := f.OrderedUntil.Sub(orderTime); reserve < 0 || reserve > orderTimeReserve {
		f.OrderedUntil = orderTime.Add(orderTimeReserve)
		k.functions.Save(f)
	}
	return orderTime
}
