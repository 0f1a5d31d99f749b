package executors

import (
	"context"
	"log/slog"

	"github.com/rondo/rondo/internal/model"
)

// logTail is a [slog.Handler] that keeps the last lines, as many as the tail of an attempt's log has.
type logTail struct {
	lines       []slog.Record
	byteCount   int
	isTruncated bool
}

func (*logTail) Enabled(context.Context, slog.Level) bool { return true }
func (t *logTail) WithAttrs([]slog.Attr) slog.Handler     { return t }
func (t *logTail) WithGroup(string) slog.Handler          { return t }

func (t *logTail) Handle(_ context.Context, line slog.Record) error {
	t.lines, t.byteCount = append(t.lines, line), t.byteCount+len(line.Message)
	for len(t.lines) > model.MaxLogTailLines || t.byteCount > model.MaxLogTailBytes {
		t.lines, t.byteCount, t.isTruncated = t.lines[1:], t.byteCount-len(t.lines[0].Message), true
	}
	return nil
}

func (t *logTail) writeTo(a *attempt) {
	if t.isTruncated {
		a.applyUpdate(updateRequest{Log: new("the end of the response body:"), Level: slog.LevelWarn})
	}
	for i := range t.lines {
		a.applyUpdate(updateRequest{Log: &t.lines[i].Message, Level: t.lines[i].Level})
	}
}
