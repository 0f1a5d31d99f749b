package service

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/duration"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/jobs"
)

// TriggerRequest is a manual trigger of a job or a workflow, not yet validated.
type TriggerRequest struct {
	api.TriggerOptions
	// Args, unless empty, replaces the job's arguments or the workflow's context.
	Args []byte
	// TraceParent and TraceState are the values of the W3C headers.
	TraceParent, TraceState string
	// The following fields deduplicate a resent request. See [model.TriggerOptions].
	RequestKey    string
	RequestWindow time.Duration
	Fingerprint   int64
}

// TriggerResult is the result of a [TriggerRequest].
type TriggerResult struct {
	Batch model.BatchID
	// Duplicate is set if an earlier trigger with the same id created Batch.
	Duplicate bool
}

// TriggerJob fires a job or a workflow manually. On success, the result's batch is running or queued.
func (g *Group) TriggerJob(ctx context.Context, ref model.JobRef, request TriggerRequest) (TriggerResult, error) {
	return waitForResult(ctx, func(done func(TriggerResult, error)) { g.EnqueueJobTrigger(ctx, ref, request, done) })
}

// EnqueueJobTrigger is [Group.TriggerJob] that calls done after the commit. done must not block.
func (g *Group) EnqueueJobTrigger(
	ctx context.Context, ref model.JobRef, request TriggerRequest, done func(TriggerResult, error),
) {
	command, err := g.newTriggerCommand(ctx, ref, &request)
	if err = cmp.Or(err, ref.Validate()); err != nil {
		if !TryFailFrame(ctx, err) {
			done(TriggerResult{}, err)
		}
		return
	}
	command.Job, command.Caller = ref, GetCaller(ctx)
	audited := newAuditedCommand(ctx, command, &command.Err, func() []*model.AuditEntry {
		if command.Duplicate || !GetCaller(ctx).HasPermission(model.PermissionOperate) {
			return nil // a duplicate changes nothing, and an application's trigger counts as a submit
		}
		created := map[string]json.RawMessage{ref.FiringKind(): []byte(`"` + command.Batch.String() + `"`)}
		if command.Args != nil {
			created["input"] = redactPayload(command.Args)
		}
		return []*model.AuditEntry{newAuditEntry(ctx, "trigger", ref.Kind(), ref.Name, nil, &created)}
	})
	g.enqueueCommand(ctx, audited, func(err error) {
		if err = cmp.Or(err, command.Err); err != nil {
			done(TriggerResult{}, err)
		} else {
			done(TriggerResult{command.Batch, command.Duplicate}, nil)
		}
	})
}

func (g *Group) newTriggerCommand(
	ctx context.Context,
	ref model.JobRef,
	request *TriggerRequest,
) (*engine.TriggerJob, error) {
	command := &engine.TriggerJob{
		IdempotentID: request.IdempotentID, BizNo: request.BizNo,
		Trace:      model.JoinTrace(request.TraceParent, request.TraceState),
		RequestKey: request.RequestKey, RequestWindow: request.RequestWindow, Fingerprint: request.Fingerprint,
	}
	if len(request.Args) > 0 {
		command.Args = request.Args
	}
	dedupFor, err := duration.Parse(cmp.Or(request.DedupFor, "0"))
	if err != nil {
		return nil, model.NewFieldError("dedupFor", "%v", err)
	}
	command.DedupFor = time.Duration(dedupFor)
	err = cmp.Or(model.ValidateJSON("payload", request.Args, model.MaxPayloadBytes), command.Validate())
	if err == nil && request.ScheduledAt != "" {
		const minTime = 1 // earlier times are clamped to this value
		if command.ScheduledAt, err = g.parseScheduledTime(ctx, ref, request.ScheduledAt); command.ScheduledAt == minTime {
			err = model.NewFieldError("for", "the time must be after the start of 1970")
		}
	}
	return command, err
}

// parseScheduledTime parses text as a time or a date. A time without an offset is in the job's time zone. A date means
// the job's first scheduled time on that day.
func (g *Group) parseScheduledTime(ctx context.Context, ref model.JobRef, text string) (model.Time, error) {
	if at, err := model.ParseTime(text); err == nil {
		return at, nil
	}
	j, err := g.findJob(ctx, ref)
	if err != nil {
		return 0, err
	}
	trigger, err := jobs.NewTrigger(j.Ref.Name, j.EffectiveSpec())
	if err != nil {
		return 0, err
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return model.ParseTime(trigger.FindFirstOnDate(date.Date()).FormatRFC3339()) // validates the range
	}
	at, err := model.ParseTimeIn(text, trigger.Zone())
	if err != nil {
		return 0, model.NewFieldError("for", "%v; or give a date, like 2030-01-31", err)
	}
	return at, nil
}
