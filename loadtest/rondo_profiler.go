package loadtest

import (
	"context"
	"time"
)

func (r *rondoSystem) MeasureRoundTrip() (time.Duration, error) { return r.broker.RTT() }

func (r *rondoSystem) GetBusyTime(ctx context.Context) (ledger, engine time.Duration, err error) {
	status, err := r.api.GetStatus(ctx)
	toDuration := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	return toDuration(status.BusySeconds.Ledger), toDuration(status.BusySeconds.Engine), err
}
