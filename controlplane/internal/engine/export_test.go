package engine

// RunBoundedDispatch is a test command that runs the timers and dispatch passes with which [Engine.Decide] ends a
// cycle, but at most MaxPasses passes. As the last command of a cycle, it turns an endless loop into a test failure.
type RunBoundedDispatch struct {
	smallCommand
	MaxPasses int
	// FailTest is called if the dispatcher needs more than MaxPasses passes. It must not return.
	FailTest func(format string, args ...any)
}

func (c RunBoundedDispatch) apply(e *Engine) {
	e.loop.RunTimers()
	for passCount := 0; e.dispatcher.NeedsPass(); passCount++ {
		if passCount == c.MaxPasses {
			c.FailTest("the dispatcher needs another pass after %d passes in one cycle", passCount)
		}
		e.claims.grantAssignments(e.dispatcher.AssignTasks())
		e.loop.DrainEvents()
	}
}
