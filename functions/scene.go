package functions

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
	"github.com/rondo/rondo/schedulers/cron"
)

// Scene is the definition of a retryable call and its handler. A failed call is retried first in the calling process,
// and then as a durable task on any worker that handles the scene. Like a [Function], a Scene can be shared as a
// package variable.
type Scene[In, Out any] struct {
	function *Function[In, Out]
	handler  func(context.Context, In) (Out, error)
	sceneConfig
}

// DefineScene defines a scene. By default, a call has 3 in-process attempts, followed by 21 attempts on workers with
// the backoff [retry.Levels] and a timeout of 1 minute each.
func DefineScene[In, Out any](
	name string, handler func(context.Context, In) (Out, error), options ...SceneOption,
) *Scene[In, Out] {
	s := &Scene[In, Out]{handler: handler, sceneConfig: defaultSceneConfig}
	for _, option := range options {
		option.applyToScene(&s.sceneConfig)
	}
	declaration := model.Declaration{Name: model.NormalizeName(name), Settings: s.settings}
	s.function = &Function[In, Out]{declaration: declaration, isScene: true}
	return s
}

// NoResultScene is a [Scene] whose handler returns only an error.
type NoResultScene[In any] struct{ *Scene[In, Nothing] }

// DefineNoResultScene is like [DefineScene] for a handler that returns only an error.
func DefineNoResultScene[In any](
	name string, handler func(context.Context, In) error, options ...SceneOption,
) NoResultScene[In] {
	return NoResultScene[In]{DefineScene(name, func(ctx context.Context, in In) (Nothing, error) {
		return Nothing{}, handler(ctx, in)
	}, options...)}
}

// Call is like [Scene.Call] without a result.
func (s NoResultScene[In]) Call(ctx context.Context, c *Client, in In, options ...SubmitOption) error {
	_, err := s.Scene.Call(ctx, c, in, options...)
	return err
}

// Name returns the scene's name.
func (s *Scene[In, Out]) Name() string { return s.function.Name() }

// Handle registers the scene's handler on w, to run the retries of reported calls. It must be called before
// [Worker.Run], and panics otherwise.
func (s *Scene[In, Out]) Handle(w *Worker) {
	s.function.Handle(w, func(ctx context.Context, in In) (Out, error) { return s.runHandlerOnce(retry.Mark(ctx), in) })
}

// Report creates a task for the call without running the handler in this process, and returns after the task is on
// disk. The first attempt is due immediately. If a live task of the scene has the same idempotent ID, Report returns
// that task with [Task.Duplicate] set. It returns the same errors as [Function.Submit].
func (s *Scene[In, Out]) Report(ctx context.Context, c *Client, in In, options ...SubmitOption) (*Task[Out], error) {
	if err := s.ensureDeclared(ctx, c); err != nil {
		return nil, err
	}
	return s.function.Submit(ctx, c, in, options...)
}

// ReportMany is like [Scene.Report] for multiple inputs. Its results and errors are those of [Function.SubmitMany].
func (s *Scene[In, Out]) ReportMany(
	ctx context.Context, c *Client, inputs []In, options ...SubmitOption,
) ([]*Task[Out], error) {
	if err := s.ensureDeclared(ctx, c); err != nil {
		return make([]*Task[Out], len(inputs)), err
	}
	return s.function.SubmitMany(ctx, c, inputs, options...)
}

// Task returns a handle to the scene's task with the given id, which any process may have reported.
func (s *Scene[In, Out]) Task(c *Client, id string) *Task[Out] { return s.function.Task(c, id) }

// ensureDeclared declares the scene before the first report of client c, so that the scene's expressions apply even if
// no worker has registered it. A rejected declaration does not prevent the report: an error is returned only if the
// node is unavailable or ctx is done.
func (s *Scene[In, Out]) ensureDeclared(ctx context.Context, c *Client) error {
	if _, isDeclared := c.declaredScenes.Load(s); isDeclared || reflect.ValueOf(s.settings).IsZero() {
		return nil
	}
	if err := c.caller.CheckPermission(model.PermissionDeclare); err != nil {
		c.declaredScenes.Store(s, true)
		c.logger.Warn("the token may not declare the scene's settings; reports use those of workers and manifests",
			"error", err)
		return nil
	}
	err := c.sendDeclarations(ctx, api.Declarations{ReportOnly: true}, s)
	if errors.Is(err, model.Unavailable) || ctx.Err() != nil {
		return &abandonedCallError{reason: errNotSubmitted, cause: cmp.Or(err, ctx.Err())}
	}
	if err != nil && !errors.Is(err, model.Invalid) {
		return nil // the settings did not cause err, so the next report declares them again
	}
	if _, isDeclared := c.declaredScenes.LoadOrStore(s, true); !isDeclared && err != nil {
		c.logger.Error("the scene's settings were rejected; its reports are sent without them", "error", err)
	}
	return nil
}

func (s *Scene[In, Out]) addDeclaration(declarations *api.Declarations) error {
	entry := model.SceneEntry(s.function.declaration)
	declarations.Scenes = append(declarations.Scenes, entry)
	if err := entry.Validate(cron.Validate); err != nil {
		return model.EntryError{Kind: "scene", Name: s.Name(), Err: err}
	}
	return nil
}
