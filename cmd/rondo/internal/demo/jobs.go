package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
)

var (
	settle     = functions.Define[string, string]("settle")
	clearCache = functions.DefineBare("clear-cache")
	// archive has no handler, so that `rondo why archive` has a blocked job to explain.
	archive = functions.DefineBare("archive")

	jobs = []functions.Declarable{
		settle.Job("settle", functions.Cron("* * * * *"), functions.Blocking(functions.Serial)).
			WithShards("north", "south", "east", "west"),
		clearCache.Job("clear-cache", functions.Every(10*time.Second), functions.Broadcast()),
		archive.Job("archive", functions.Every(5*time.Second)),
		countLetters, payoutWorkflow,
	}
)

func registerJobHandlers(worker *functions.Worker) {
	settle.Handle(worker, func(ctx context.Context, region string) (string, error) {
		return fmt.Sprintf("settled the %s up to %s", region, functions.TaskInfo(ctx).ScheduledAt.Format(time.TimeOnly)), nil
	})
	clearCache.Handle(worker, func(ctx context.Context) error {
		functions.Log(ctx).Info("cleared the cache", "worker", worker.ID())
		return nil
	})
}
