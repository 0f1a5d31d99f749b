package demo

import (
	"context"
	"errors"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/retry"
)

var (
	notifyEnded = functions.DefineCallback[payment]("notify-ended")
	notify      = functions.DefineNoResultScene("notify", notifyShop,
		functions.Remote, functions.BizNoFrom("args.order"), functions.Callback(notifyEnded.Name()),
		functions.MaxAttempts(4), functions.Backoff(retry.List(time.Second, 2*time.Second)))
)

// notifyShop fails until attempt 2 of its reported task, and always fails if p.Order is a multiple of 5.
func notifyShop(ctx context.Context, p payment) error {
	if functions.TaskInfo(ctx).Attempt < 2 || p.Order%5 == 0 {
		return errors.New("the shop responded with status 503")
	}
	return nil
}

func registerSceneHandlers(worker *functions.Worker) {
	notify.Handle(worker)
	notifyEnded.Handle(worker, func(ctx context.Context, ended functions.Ended[payment]) error {
		functions.Log(ctx).Info("the notification has ended", "order", ended.BizNo, "outcome", ended.Outcome)
		return nil
	})
}
