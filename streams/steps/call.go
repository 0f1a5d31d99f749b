package steps

import (
	"cmp"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/backoff"
	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

var journalKinds = map[wire.StepKind]journal.StepKind{
	wire.StepKind_STEP_KIND_RUN: journal.RunStep, wire.StepKind_STEP_KIND_SLEEP: journal.SleepStep,
	wire.StepKind_STEP_KIND_SIGNAL: journal.SignalStep, wire.StepKind_STEP_KIND_CHILD: journal.ChildStep,
	wire.StepKind_STEP_KIND_CHILD_RESULT: journal.ChildStep,
}

// Resolution is the answer to a [wire.StepCall] for one state of a journal.
type Resolution struct {
	// Record, unless it is nil, must be stored. If Decision is nil, the call must then be resolved again, without its run.
	Record   *wire.StepRecord
	Decision *wire.StepDecision
	// ResultNumber is the journal entry whose result, of ResultBytes, belongs in Decision.
	ResultNumber, ResultBytes int
}

// Resolver resolves the calls of one task at the time Now. Its journal needs no results.
type Resolver struct {
	Journal         *journal.State
	Now             model.Time
	MaxPayloadBytes int
}

// RequiresJournal reports whether the resolution of call depends on [Resolver.Journal].
func RequiresJournal(call *wire.StepCall) bool {
	return call.Run.GetOutcome() != wire.Outcome_OUTCOME_SUCCEEDED
}

// ResolveCall returns the resolution of call. An invalid call fails permanently.
func (r Resolver) ResolveCall(call *wire.StepCall) Resolution {
	resolve := r.resolveNamedCall
	if call.Run != nil {
		resolve = r.resolveRun
	} else if call.Kind == wire.StepKind_STEP_KIND_CHILDREN_ENDED {
		resolve = r.resolveChildrenEnded
	}
	resolution, err := resolve(call)
	if err != nil {
		return Resolution{Decision: newFailure(call.Name, err.Error(), true)}
	}
	if record := resolution.Record; record != nil {
		record.Number, record.Entry.IsConcurrent = call.Number, call.IsConcurrent
	}
	return resolution
}

// findStep returns the step name and its state, or a zero step in state [journal.Reopened].
func (r Resolver) findStep(name string) (*journal.Step, journal.StepState) {
	if step := r.Journal.FindStep(name); step != nil {
		return step, step.StateAt(r.Now)
	}
	return new(journal.Step), journal.Reopened
}

func (r Resolver) resolveNamedCall(call *wire.StepCall) (Resolution, error) {
	kind, isKnown := journalKinds[call.Kind]
	if !isKnown {
		return Resolution{}, model.Invalid.Errorf("the kind %d is unknown", call.Kind)
	}
	if err := ValidateCall(kind, call.Name, r.Journal.FindStep(call.Name)); err != nil {
		return Resolution{}, err
	}
	step, state := r.findStep(call.Name)
	switch action := SelectAction(step, state, r.Now); {
	case action == Start:
		return r.resolveStart(call, step)
	case call.Kind == wire.StepKind_STEP_KIND_CHILD:
		return Resolution{Decision: &wire.StepDecision{
			Action: wire.StepAction_STEP_ACTION_RETURN, ChildId: int64(step.Child),
		}}, nil
	case action == TimeOut:
		return Resolution{Record: NewWaitEndRecord(call.Name, "")}, nil
	case action == Wait:
		return r.resolveWait(call, step), nil
	case action == Fail:
		return Resolution{Decision: describeFailure(step)}, nil
	}
	return r.resolveSuccess(step), nil
}

func (r Resolver) resolveStart(call *wire.StepCall, step *journal.Step) (resolution Resolution, err error) {
	duration := wire.ToOptionalDuration(call.DurationMicros)
	switch call.Kind {
	case wire.StepKind_STEP_KIND_RUN:
		resolution.Decision = &wire.StepDecision{Action: wire.StepAction_STEP_ACTION_RUN}
		_, err = decodeRetryPolicy(call)
	case wire.StepKind_STEP_KIND_SLEEP:
		resolution.Record, err = NewSleepRecord(call.Name, duration, model.Time(call.WakeAt))
	case wire.StepKind_STEP_KIND_SIGNAL:
		resolution.Record, err = NewWaitRecord(call.Name, call.Targets, duration), model.ValidateSignalNames(call.Targets)
	case wire.StepKind_STEP_KIND_CHILD:
		if call.Child == nil {
			return resolution, model.Invalid.Errorf("the call starts a child, but has no submission")
		}
		function := model.NormalizeName(call.Child.Function)
		resolution.Record = NewChildRecord(call.Name, function, call.Child, step)
		err = call.Child.ValidateChild(function, r.MaxPayloadBytes)
	default:
		err = model.Invalid.Errorf("the attempt has not started its child")
	}
	return resolution, err
}

// resolveRun records an execution of a step's function.
func (r Resolver) resolveRun(call *wire.StepCall) (Resolution, error) {
	run := call.Run
	entry := &wire.JournalEntry{Name: call.Name, Error: model.SanitizeText(run.Error), DurationMicros: run.DurationMicros}
	resolution := Resolution{Record: &wire.StepRecord{Entry: entry}}
	if err := model.ValidateStepName(call.Name); err != nil {
		return resolution, err
	}
	policy, policyErr := decodeRetryPolicy(call)
	if run.Outcome != wire.Outcome_OUTCOME_SUCCEEDED {
		step, _ := r.findStep(call.Name)
		entry.Kind = wire.EntryKind_ENTRY_KIND_STEP_FAILED
		policy.ScheduleRetry(resolution.Record, run.Outcome == wire.Outcome_OUTCOME_PERMANENT, step.FailureCount+1,
			wire.ToOptionalDuration(run.RetryDelayMicros))
		return resolution, policyErr
	}
	// A step that has had its effect is recorded even if its result or its policy is invalid.
	entry.Kind = wire.EntryKind_ENTRY_KIND_STEP_SUCCEEDED
	if err := model.ValidateJSON("result", run.Result, r.MaxPayloadBytes); err != nil {
		entry.Error = err.Error()
	}
	switch {
	case entry.Error != "":
		resolution.Decision = newFailure(call.Name, entry.Error, true)
	case policyErr != nil:
		entry.Result, resolution.Decision = run.Result, newFailure(call.Name, policyErr.Error(), true)
	default:
		entry.Result, resolution.Decision = run.Result, &wire.StepDecision{Action: wire.StepAction_STEP_ACTION_RETURN}
	}
	return resolution, nil
}

// defaultBackoff applies to a step that has a retry policy without a backoff.
var defaultBackoff = backoff.Backoff{
	Exponential: &backoff.Range{From: model.Duration(time.Second), To: model.Duration(time.Minute)},
}

// decodeRetryPolicy returns nil if call has no valid retry policy.
func decodeRetryPolicy(call *wire.StepCall) (*RetryPolicy, error) {
	if call.MaxAttempts == 0 && len(call.Backoff) == 0 {
		return nil, nil
	}
	policy := &RetryPolicy{MaxAttempts: int(call.MaxAttempts)}
	if len(call.Backoff) == 0 {
		policy.Backoff = defaultBackoff
	} else if err := api.UnmarshalStrict(call.Backoff, &policy.Backoff); err != nil {
		return nil, model.Invalid.Errorf("backoff: %v", err)
	}
	if err := policy.Validate(); err != nil {
		return nil, err
	}
	return policy, nil
}

func (r Resolver) resolveChildrenEnded(call *wire.StepCall) (Resolution, error) {
	openChildren := map[string]bool{}
	for _, name := range call.Targets {
		if step, state := r.findStep(name); step.Kind != journal.ChildStep {
			return Resolution{}, model.Invalid.Errorf("%s has not started a child", formatTitle(name))
		} else if state == journal.Waiting {
			openChildren[name] = true
		}
	}
	if len(openChildren) == 0 {
		return Resolution{Decision: &wire.StepDecision{Action: wire.StepAction_STEP_ACTION_RETURN}}, nil
	}
	condition := &wire.ResumeCondition{EndedChildCount: int32(r.Journal.EndedChildCount + len(openChildren))}
	wait := r.newWait(call, condition)
	// Each child's end is one entry. Resending the call after each of them would take quadratic time.
	wait.Decision.MinNoticeLength = int32(r.Journal.Length + len(openChildren))
	return wait, nil
}

func (r Resolver) resolveWait(call *wire.StepCall, step *journal.Step) Resolution {
	condition := &wire.ResumeCondition{WakeAt: int64(step.WakeAt)}
	switch step.Kind {
	case journal.SignalStep:
		condition.Signals = step.ListSignalNames()
	case journal.ChildStep:
		condition.EndedChildCount = int32(r.Journal.EndedChildCount + 1)
	default: // only its time ends a sleep or a backoff
	}
	return r.newWait(call, condition)
}

func (r Resolver) newWait(call *wire.StepCall, condition *wire.ResumeCondition) Resolution {
	condition.JournalLength = int32(r.Journal.Length)
	idleTimeout := ComputeIdleTimeout(call.IsConcurrent || r.Journal.HasConcurrentSteps, len(r.Journal.Steps))
	return Resolution{Decision: &wire.StepDecision{
		Action: wire.StepAction_STEP_ACTION_WAIT, ResumeCondition: condition, IdleTimeoutMicros: wire.ToMicros(idleTimeout),
		WaitMicros: cmp.Or(condition.WakeAt, int64(r.Now)) - int64(r.Now),
	}}
}
