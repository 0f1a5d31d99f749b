package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
)

var purchase = functions.Define[payment, string]("purchase",
	functions.Description("Reserves stock, charges, waits for the signal approval, and ships"))

// handlePurchase demonstrates steps, a child, a signal and a compensation.
func handlePurchase(ctx context.Context, p payment) (string, error) {
	releaseStock := functions.Compensate("release", func(ctx context.Context, reservation string) error {
		functions.Log(ctx).Info("released the stock", "reservation", reservation)
		return nil
	})
	reserveStock := func(context.Context) (string, error) { return fmt.Sprint("R-", p.Order), nil }
	if _, err := functions.RunStep(ctx, "reserve", reserveStock, releaseStock); err != nil {
		return "", err
	}
	if _, err := charge.Invoke(ctx, "charge", p); err != nil {
		return "", err
	}
	approver, err := functions.WaitForSignal[string](ctx, "approval", 72*time.Hour)
	if err != nil {
		return "", err
	}
	return functions.RunStep(ctx, "ship", func(context.Context) (string, error) {
		return fmt.Sprintf("shipped order %d, approved by %s", p.Order, approver), nil
	})
}
