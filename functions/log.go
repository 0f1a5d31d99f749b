package functions

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// Log returns a logger whose lines are stored with the running attempt. `rondo task logs` shows them while the attempt
// runs. If ctx is not a handler's context, Log returns [slog.Default].
//
// Lines below level Info are discarded. An attempt stores its first 2,000 lines or 256 KiB and, when it finishes, its
// last 1,000 lines or 128 KiB. The lines in between are omitted.
func Log(ctx context.Context) *slog.Logger {
	attempt := scope.FromContext(ctx)
	if attempt == nil {
		return slog.Default()
	}
	buffer := new(lineBuffer)
	attributeHandler := slog.NewTextHandler(&buffer.text, attributesOnlyOptions)
	return slog.New(&attemptLogHandler{attempt: attempt, buffer: buffer, attributeHandler: attributeHandler})
}

// attemptLogHandler is a [slog.Handler] that stores each record with an attempt, as the record's message followed by
// its attributes in the format of [slog.TextHandler].
type attemptLogHandler struct {
	attempt          scope.Attempt
	attributeHandler slog.Handler
	buffer           *lineBuffer
}

type lineBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

// messagePlaceholder is the message of the records passed to attributeHandler. It distinguishes the built-in msg
// attribute, which is removed, from a user attribute named msg.
const messagePlaceholder = "\x00"

var attributesOnlyOptions = &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
	if _, level := a.Value.Any().(slog.Level); level && a.Key == slog.LevelKey || a.Value.String() == messagePlaceholder {
		return slog.Attr{}
	}
	return a
}}

func (h *attemptLogHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}

func (h *attemptLogHandler) Handle(ctx context.Context, record slog.Record) error {
	h.buffer.Lock()
	defer h.buffer.Unlock()
	h.buffer.text.Reset()
	attributesRecord := slog.Record{Message: messagePlaceholder}
	record.Attrs(func(a slog.Attr) bool {
		attributesRecord.AddAttrs(a)
		return true
	})
	if err := h.attributeHandler.Handle(ctx, attributesRecord); err != nil {
		return err
	}
	text := record.Message
	if attributes := strings.TrimSpace(h.buffer.text.String()); attributes != "" {
		text += " " + attributes
	}
	h.attempt.AppendLog(record.Time, int(record.Level), model.SanitizeText(text))
	return nil
}

func (h *attemptLogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &attemptLogHandler{h.attempt, h.attributeHandler.WithAttrs(attrs), h.buffer}
}

func (h *attemptLogHandler) WithGroup(name string) slog.Handler {
	return &attemptLogHandler{h.attempt, h.attributeHandler.WithGroup(name), h.buffer}
}
