package triggers

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/model"
)

// Trigger is a compiled trigger. It is safe for concurrent use.
type Trigger struct {
	model.MessageTrigger

	maxPayloadBytes int
	originPrefix    model.OriginPrefix
	// An expression that is not set is nil.
	filter                   *expr.MessageFilter
	idempotentID, key, bizNo *expr.MessageKey
	// compileErr is set if an expression that an earlier version has stored no longer compiles.
	compileErr error
}

func compileTrigger(definition model.MessageTrigger, maxPayloadBytes int) *Trigger {
	origin := model.MessageOrigin{
		Trigger: definition.Name, Stream: definition.Stream, Signal: definition.Signal, Batch: definition.Batch != nil,
	}
	t := &Trigger{MessageTrigger: definition, maxPayloadBytes: maxPayloadBytes, originPrefix: origin.EncodePrefix()}
	t.filter = t.compileField("when", t.When, expr.CompileMessageFilter)
	t.idempotentID = t.compileField("idempotentId", t.IdempotentID, expr.CompileMessageKey)
	t.key = t.compileField("key", t.Key, expr.CompileMessageKey)
	t.bizNo = t.compileField("bizNo", t.BizNo, expr.CompileMessageKey)
	return t
}

func (t *Trigger) compileField[E any](field, source string, compile func(string) (*E, error)) *E {
	if source == "" {
		return nil
	}
	expression, err := compile(source)
	if err != nil {
		t.compileErr = newExpressionError(field, source, err)
		return nil
	}
	return expression
}

func newExpressionError(field, source string, err error) error {
	return model.Invalid.Errorf("the %s expression, %s, failed: %v", field, source, err)
}

// Evaluate sets *m to the message of in, as t receives it. After an error, *m has everything that could be
// evaluated, and may be passed to [Trigger.MarkDead].
func (t *Trigger) Evaluate(in *Input, m *model.TriggerMessage) error {
	var filterErr error
	if t.filter != nil && in.encoding != model.BodyOmitted {
		if passesFilter, err := t.filter.Evaluate(&in.scope); err != nil {
			filterErr = newExpressionError("when", t.When, err)
		} else if !passesFilter {
			*m = model.TriggerMessage{Trigger: t.Name, Sequence: in.scope.Message.Sequence, IsFiltered: true}
			return nil
		}
	}
	*m = model.TriggerMessage{
		Trigger: t.Name, Function: t.Function, Payload: in.scope.Payload, Origin: in.encodeInfo(),
		IsBatched: t.Batch != nil, Depth: in.depth, Trace: in.trace, MessageID: in.messageID,
		Sequence: in.scope.Message.Sequence, Signal: t.Signal,
	}
	maxBytes := t.maxPayloadBytes
	if m.IsBatched {
		maxBytes -= len("[]")
	} else {
		m.Origin = t.originPrefix.Complete(m.Origin)
	}
	return cmp.Or(
		checkDepth(in), in.err, t.compileErr, checkPayloadSize(m.Payload, maxBytes), filterErr,
		evaluateKey(in, &m.IdempotentID, "idempotentId", t.IdempotentID, t.idempotentID),
		evaluateKey(in, &m.Key, "key", t.Key, t.key),
		evaluateKey(in, &m.BizNo, "bizNo", t.BizNo, t.bizNo),
	)
}

func checkDepth(in *Input) error {
	if !in.IsLooping() {
		return nil
	}
	return model.Invalid.Errorf("the header %s is %d, over the limit of %d: triggers and published results form a loop",
		model.HeaderDepth, in.depth, model.MaxMessageDepth)
}

func checkPayloadSize(payload []byte, maxBytes int) error {
	if err := model.ValidateSize("payload", len(payload), maxBytes); err != nil {
		return model.TooLarge.Errorf("%v: publish a reference to large data instead, or raise --max-payload", err)
	}
	return nil
}

// evaluateKey sets *key to the result of expression, which is the trigger's field compiled from source, if it is valid.
func evaluateKey(in *Input, key *string, field, source string, expression *expr.MessageKey) error {
	if expression == nil {
		return nil
	}
	value, err := expression.Evaluate(&in.scope)
	if err = cmp.Or(err, model.ValidateKey(field, value)); err != nil {
		return newExpressionError(field, source, err)
	}
	*key = value
	return nil
}

// DescribeError returns cause, the error of a message, with the name of t.
func (t *Trigger) DescribeError(cause error) error {
	return model.GetErrorCode(cause).Errorf("trigger %q: %v", t.Name, cause)
}

// MarkDead makes m, from [Trigger.Evaluate], become a dead task with the error cause. For a trigger with a batch, that
// task is a batch of one message, so that its handler can decode it if it is retried.
func (t *Trigger) MarkDead(m *model.TriggerMessage, cause error) {
	if m.Error = t.DescribeError(cause).Error(); m.IsBatched {
		m.Payload, m.Origin = slices.Concat([]byte("["), m.Payload, []byte("]")), t.originPrefix.Complete(m.Origin)
		m.IsBatched, m.IdempotentID = false, ""
	}
}
