package service

import (
	"context"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// frameCollector gathers the commands for the messages of one forwarded frame. It is stored in their context.
type frameCollector struct {
	commands []engine.Command
	// callbacks are called once the frame has been applied.
	callbacks []func(error)
	// failure, if set, makes the sender resend the frame.
	failure error
	// isComplete is set once all messages have been handled. Only callbacks use the context after that.
	isComplete bool
}

type frameCollectorKey struct{}

// findFrameCollector returns nil if ctx belongs to no forwarded frame.
func findFrameCollector(ctx context.Context) *frameCollector {
	collector, _ := ctx.Value(frameCollectorKey{}).(*frameCollector)
	return collector
}

// ApplyForwardedFrame calls handleMessages, and commits all calls that it makes with its context as one command, unless
// frame was applied before. Those calls get their results only if this call applies them. It blocks until the command
// queue has capacity. done receives nil if the frame needs no resend, and must not block.
func (g *Group) ApplyForwardedFrame(
	ctx context.Context, frame model.Frame, handleMessages func(context.Context), done func(error),
) {
	collector := new(frameCollector)
	if handleMessages(context.WithValue(ctx, frameCollectorKey{}, collector)); collector.failure != nil {
		done(collector.failure)
		return
	}
	collector.isComplete = true
	command := &engine.ForwardedFrame{Frame: frame, Commands: collector.commands}
	g.driver.EnqueueBlocking(command, func(err error) {
		if err == nil {
			err = command.Err
		}
		if err == nil && command.IsApplied {
			for _, callback := range collector.callbacks {
				callback(nil)
			}
		}
		done(err)
	})
}

// TryFailFrame makes the sender resend the frame of ctx if err is temporary. It returns false if err is permanent or
// ctx belongs to no frame, and the caller must then report err.
func TryFailFrame(ctx context.Context, err error) bool {
	collector := findFrameCollector(ctx)
	if collector == nil || model.GetErrorCode(err) != model.Unavailable {
		return false
	}
	collector.failure = err
	return true
}

// RunOncePerMessage calls effect when the frame of ctx has been applied, so that no resend of the frame repeats it. If
// ctx belongs to no frame, it calls effect immediately. effect must not block.
func RunOncePerMessage(ctx context.Context, effect func()) {
	if collector := findFrameCollector(ctx); collector != nil && !collector.isComplete {
		collector.callbacks = append(collector.callbacks, func(error) { effect() })
	} else {
		effect()
	}
}

// enqueueCommand adds command to the frame of ctx or, if there is none, to the driver's queue.
func (g *Group) enqueueCommand(ctx context.Context, command engine.Command, done func(error)) {
	if collector := findFrameCollector(ctx); collector != nil {
		collector.commands, collector.callbacks = append(collector.commands, command), append(collector.callbacks, done)
	} else {
		g.driver.Enqueue(command, done)
	}
}
