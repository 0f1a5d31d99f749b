package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rondo/rondo/functions"
)

type payout struct {
	Amount int `json:"amount"`
}

var (
	approve = functions.Define[payout, string]("approve")
	pay     = functions.Define[payout, string]("pay", functions.MaxConcurrent(2), functions.RateLimit(5, time.Second))

	splitText   = functions.DefineNoResult[string]("split-text")
	measureWord = functions.Define[string, int]("measure-word")
	addUp       = functions.DefineNoInput[int]("add-up")

	countLetters = functions.MapReduce(
		splitText.Job("count-letters").WithArgs("a rondo keeps returning to its theme"),
		addUp,
	)

	payoutWorkflow = functions.DefineWorkflow[payout]("payout", []functions.Step{
		functions.Decide("check", functions.When("context.amount > 1000", "approve"), functions.Otherwise("pay")),
		approve.Step("approve"),
		pay.Step("pay").After("approve"),
		greet.Step("thank").After("pay").Input(`{"name": "treasury"}`),
	}, functions.Every(time.Minute), functions.Blocking(functions.Parallel)).WithContext(payout{Amount: 250})
)

func registerWorkflowHandlers(worker *functions.Worker) {
	approve.Handle(worker, func(_ context.Context, p payout) (string, error) {
		if p.Amount > 10_000 {
			return "", functions.Permanent(fmt.Errorf("amount %d exceeds the approval limit of 10000", p.Amount))
		}
		return "approved", nil
	})
	pay.Handle(worker, func(_ context.Context, p payout) (string, error) { return fmt.Sprint("paid ", p.Amount), nil })

	splitText.Handle(worker, func(ctx context.Context, text string) error {
		for word := range strings.FieldsSeq(text) {
			if err := measureWord.Emit(ctx, word); err != nil {
				return err
			}
		}
		return nil
	})
	measureWord.Handle(worker, func(_ context.Context, word string) (int, error) { return len([]rune(word)), nil })
	addUp.Handle(worker, func(ctx context.Context) (letterCount int, _ error) {
		for n, err := range measureWord.Results(ctx) {
			if letterCount += n; err != nil {
				return 0, err
			}
		}
		return letterCount, nil
	})
}
