package functions_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
)

func ExampleDecide() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		type Payout struct {
			Amount int `json:"amount"`
		}
		review, pay := functions.DefineNoResult[Payout]("review"), functions.DefineNoResult[Payout]("pay")
		worker := functions.NewWorker(client)
		review.Handle(worker, func(context.Context, Payout) error { return nil })
		pay.Handle(worker, func(context.Context, Payout) error { return nil })
		defer runInBackground(ctx, worker)()

		payout := functions.DefineWorkflow[Payout]("payout", []functions.Step{
			functions.Decide("check", functions.When("context.amount > 1000", "review"), functions.Otherwise("pay")),
			review.Step("review"),
			pay.Step("pay").After("review"),
		})
		if err := client.Declare(ctx, payout); err != nil {
			return err
		}
		for _, amount := range []int{50, 5000} {
			run, err := payout.Trigger(ctx, client, Payout{amount})
			if err != nil {
				return err
			}
			status, err := run.Wait(ctx)
			if err != nil {
				return err
			}
			fmt.Printf("%d: review %s, pay %s\n", amount, status.Steps["review"].State, status.Steps["pay"].State)
		}
		return nil
	})
	// Output:
	// 50: review skipped, pay succeeded
	// 5000: review succeeded, pay succeeded
}

func ExampleStep_ContinueOnFailure() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		warmCache, deploy := functions.DefineBare("warm-cache"), functions.Define[string, string]("deploy")
		worker := functions.NewWorker(client)
		warmCache.Handle(worker, func(context.Context) error {
			return functions.Permanent(errors.New("the cache is down"))
		})
		deploy.Handle(worker, func(_ context.Context, warmState string) (string, error) {
			return "deployed; cache warming " + warmState, nil
		})
		defer runInBackground(ctx, worker)()

		release := functions.DefineWorkflow[functions.Nothing]("release", []functions.Step{
			warmCache.Step("warm").ContinueOnFailure(),
			deploy.Step("deploy").After("warm").Input("steps.warm.state"),
		})
		if err := client.Declare(ctx, release); err != nil {
			return err
		}
		run, err := release.Trigger(ctx, client, functions.Nothing{})
		if err != nil {
			return err
		}
		status, err := run.Wait(ctx)
		if err != nil {
			return err
		}
		result, err := status.StepResult[string]("deploy")
		fmt.Println(status.State)
		fmt.Println(result)
		return err
	})
	// Output:
	// succeeded
	// deployed; cache warming failed
}

func ExampleWorkflow_WithContext() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		export := functions.DefineNoResult[string]("export")
		exportedRegions := make(chan string, 1)
		worker := functions.NewWorker(client)
		export.Handle(worker, func(_ context.Context, region string) error {
			exportedRegions <- region
			return nil
		})
		defer runInBackground(ctx, worker)()

		workflow := functions.DefineWorkflow[string]("end-of-day", []functions.Step{export.Step("export")},
			functions.At(time.Now())).WithContext("north")
		if err := client.Declare(ctx, workflow); err != nil {
			return err
		}
		fmt.Println("exported region", receiveNext(ctx, exportedRegions))
		return nil
	})
	// Output: exported region north
}
