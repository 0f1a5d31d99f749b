package model

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Limits on triggers.
const (
	MaxTriggers         = 1000 // in one group
	MaxMessageBatchSize = 5000
	MaxMessageBatchWait = 10 * time.Minute
)

// The values of [MessageTrigger.Start] that are neither a sequence nor a time.
const (
	StartAll = "all"
	StartNew = "new"
)

// Validate returns a [FieldError] for the first invalid field of t, which is one layer of a trigger. It does not
// compile the expressions.
func (t MessageTrigger) Validate() error {
	_, _, startErr := t.ParseStart()
	return cmp.Or(
		validateEntryName("trigger", t.Name), t.validateMetadata(), t.validateSubject(), t.validateStream(), startErr,
		validateOptionalName("function", "function", t.Function), t.Batch.validateLimits(),
		validateOptionalName("signal", "signal", t.Signal),
	)
}

// ValidateEffective returns a [FieldError] unless t, the merge of valid layers, is complete and consistent.
func (t *MessageTrigger) ValidateEffective() error {
	return cmp.Or(t.validateEffectiveSignal(), t.validateEffectiveRoute())
}

func (t *MessageTrigger) validateEffectiveSignal() error {
	const noTask = "cannot be combined with signal, because the trigger creates no task"
	switch {
	case t.Signal == "":
	case t.IdempotentID == "":
		return NewFieldError("signal", "requires idempotentId, the expression that selects the task, such as args.orderId")
	case t.Batch != nil:
		return NewFieldError("batch", "cannot be combined with signal, because each message is one signal to its own task")
	case t.Key != "":
		return NewFieldError("key", noTask)
	case t.BizNo != "":
		return NewFieldError("bizNo", noTask)
	}
	return nil
}

// validateEffectiveRoute checks the function and the source of t.
func (t *MessageTrigger) validateEffectiveRoute() error {
	switch {
	case t.Function == "":
		return NewFieldError("function", "it is missing: name the function that the messages run")
	case IsInternalFunction(t.Function):
		return NewFieldError("function", "%q is internal, and only the node composes its messages: "+
			"name a function, and give it a callback or a publish setting", t.Function)
	case t.Batch != nil && t.BizNo != "":
		return NewFieldError("bizNo", "cannot be combined with batch, because a task has only one bizNo")
	case t.Stream != "":
		return nil
	case t.Subject == "":
		return NewFieldError("subject", "it is missing: set a subject, or a connection and a stream")
	}
	return cmp.Or(
		rejectIfSet("start", t.Start != "", "a trigger with a stream"),
		wrapFieldError("subject", rejectReserved(t.Subject)),
	)
}

// ParseStart returns the sequence or the time in Start. Both are zero for "", [StartAll] and [StartNew].
func (t *MessageTrigger) ParseStart() (sequence uint64, startTime time.Time, err error) {
	if t.Start == "" || t.Start == StartAll || t.Start == StartNew {
		return 0, time.Time{}, nil
	}
	if sequence, err := strconv.ParseUint(t.Start, 10, 63); err == nil && sequence > 0 {
		return sequence, time.Time{}, nil
	}
	if startTime, err = time.Parse(time.RFC3339, t.Start); err != nil {
		return 0, time.Time{}, NewFieldError("start",
			"%.100q is not all, new, a sequence of at least 1, or a time like 2027-01-31T08:00:00Z", t.Start)
	}
	return 0, startTime, nil
}

func (t *MessageTrigger) validateSubject() error {
	if t.Subject == "" {
		return nil
	}
	return wrapFieldError("subject", validateSubjectFilter(t.Subject))
}

func (t *MessageTrigger) validateStream() error {
	switch {
	case t.Stream != "" && t.Connection == "":
		return NewFieldError("stream", "requires connection, the NATS deployment that has the stream")
	case t.Stream == "" && t.Connection != "":
		return NewFieldError("connection", "requires stream, the JetStream stream to read")
	}
	return cmp.Or(
		validateOptionalName("connection", "connection", t.Connection), validateJetStreamName("stream", t.Stream),
	)
}

func (b *MessageBatch) validateLimits() error {
	switch {
	case b == nil:
	case b.Size != nil && (*b.Size < 1 || *b.Size > MaxMessageBatchSize):
		return NewFieldError("batch", "size is %d, but must be from 1 to %d", *b.Size, MaxMessageBatchSize)
	case b.Wait != nil && (*b.Wait <= 0 || *b.Wait > Duration(MaxMessageBatchWait)):
		return NewFieldError("batch", "wait is %v, but must be positive and at most %v",
			*b.Wait, Duration(MaxMessageBatchWait))
	}
	return nil
}

// validateSubjectFilter rejects text that is not a NATS subject with optional wildcards.
func validateSubjectFilter(subject string) error {
	if err := ValidateKey("subject", subject); err != nil {
		return err
	}
	tokens := strings.Split(subject, ".")
	for i, token := range tokens {
		switch {
		case token == "":
			return Invalid.Errorf("%q has an empty token: write tokens with one dot between them", subject)
		case strings.ContainsFunc(token, isSpaceOrControl):
			return Invalid.Errorf("%q has a space or a control character", subject)
		case len(token) > 1 && strings.ContainsAny(token, "*>"):
			return Invalid.Errorf("%q has a wildcard inside the token %q: * and > must be whole tokens", subject, token)
		case token == ">" && i < len(tokens)-1:
			return Invalid.Errorf("%q has a token after >, which must be last: * matches one token", subject)
		}
	}
	return nil
}

var reservedSubjectPrefixes = []string{"rondo.", "rondo-", "$", "_INBOX.", "_R_."}

// IsApplicationSubject reports whether a subject of the embedded broker belongs to neither Rondo nor the broker itself.
func IsApplicationSubject(subject string) bool { return findReservedPrefix(subject) == "" }

// findReservedPrefix returns the element of reservedSubjectPrefixes with which subject starts, or "".
func findReservedPrefix(subject string) string {
	for _, prefix := range reservedSubjectPrefixes {
		if strings.HasPrefix(subject, prefix) {
			return prefix
		}
	}
	return ""
}

// rejectReserved rejects a subject of the embedded broker that belongs to Rondo or to the broker itself.
func rejectReserved(subject string) error {
	if prefix := findReservedPrefix(subject); prefix != "" {
		return Invalid.Errorf("%q is reserved: on the embedded broker, an application's subject cannot start with %q",
			subject, prefix)
	}
	return nil
}

// validateJetStreamName rejects an invalid name of a stream or a domain. It accepts "".
func validateJetStreamName(field, name string) error {
	if strings.ContainsAny(name, `.*>/\`) || strings.ContainsFunc(name, isSpaceOrControl) {
		return NewFieldError(field, `%.100q is not the name of a %s, which has no space and none of . * > / \`, name, field)
	}
	return wrapFieldError(field, ValidateKey(field, name))
}

func isSpaceOrControl(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
