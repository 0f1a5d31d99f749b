package functions

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

// SceneOption configures a scene. Every [Setting] is also a SceneOption, and applies to the attempts on workers.
type SceneOption interface{ applyToScene(*sceneConfig) }

type sceneConfig struct {
	settings              model.Settings
	strategy              Strategy
	localPolicy           retry.Policy
	retryOn, neverRetryOn []func(error) bool
	isIndependent         bool
}

var defaultSceneConfig = sceneConfig{strategy: LocalThenRemote, localPolicy: retry.Policy{
	Attempts: 3, Budget: time.Minute, Backoff: retry.Exponential(100*time.Millisecond, 2*time.Second).WithJitter(0.2),
}}

type sceneOption func(*sceneConfig)

func (o sceneOption) applyToScene(c *sceneConfig) { o(c) }

func (s Setting) applyToScene(c *sceneConfig) { s.apply(&c.settings) }

// Strategy determines where a scene's failed call is retried. It is a [SceneOption].
type Strategy string

// The retry strategies.
const (
	// Local retries only in the calling process. It requires no node, and the retries are lost if the process exits.
	Local Strategy = "local"
	// Remote makes one in-process attempt, and reports a failure for workers to retry.
	Remote Strategy = "remote"
	// LocalThenRemote reports the failure after the in-process attempts are exhausted. It is the default.
	LocalThenRemote Strategy = "local-then-remote"
)

var strategyNames = []string{string(Local), string(Remote), string(LocalThenRemote)}

func (s Strategy) applyToScene(c *sceneConfig) { c.strategy = s }

// LocalAttempts sets the maximum number of in-process attempts of [Scene.Call] to n, including the first. budget is the
// total time limit for those attempts, or 0 for no limit. The default is 3 attempts within 1 minute.
func LocalAttempts(n int, budget time.Duration) SceneOption {
	return sceneOption(func(c *sceneConfig) { c.localPolicy.Attempts, c.localPolicy.Budget = n, budget })
}

// LocalBackoff sets the delay between in-process attempts. The default doubles from 100 ms to 2 s, with jitter.
func LocalBackoff(b retry.Backoff) SceneOption {
	return sceneOption(func(c *sceneConfig) { c.localPolicy.Backoff = b })
}

// RetryOn restricts retries to the errors that match one of predicates, such as [retry.Is] and [retry.As]. Any other
// error is a permanent failure, both in the process and on a worker. By default, every error is retried unless it is
// [Permanent].
func RetryOn(predicates ...func(error) bool) SceneOption {
	return sceneOption(func(c *sceneConfig) { c.retryOn = append(c.retryOn, predicates...) })
}

// NeverRetryOn makes the errors that match one of predicates permanent failures. It takes precedence over [RetryOn].
func NeverRetryOn(predicates ...func(error) bool) SceneOption {
	return sceneOption(func(c *sceneConfig) { c.neverRetryOn = append(c.neverRetryOn, predicates...) })
}

// Independent makes the scene retry even when it is called inside another scene, which multiplies the attempt counts of
// the two. By default, only the outermost scene retries.
func Independent() SceneOption { return sceneOption(func(c *sceneConfig) { c.isIndependent = true }) }

// IdempotentIDFrom sets a CEL expression, such as args.orderId, that computes the [IdempotentID] of a report that has
// none. By default, and if the expression fails, the ID is a hash of the input.
//
// For a [MessageTrigger], it computes the ID of each message's task.
func IdempotentIDFrom(expression string) ExpressionOption {
	return Setting{func(s *model.Settings) { s.IdempotentID = &expression }}
}

// BizNoFrom sets a CEL expression that computes the [BizNo] of a report that has none. If the expression fails, the
// task has no bizNo.
//
// For a [MessageTrigger], it computes the bizNo of each message's task.
func BizNoFrom(expression string) ExpressionOption {
	return Setting{func(s *model.Settings) { s.BizNo = &expression }}
}
