package functions_test

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
)

func ExampleFunction_OnSubject() {
	runNodeExample(func(ctx context.Context, node *controlplane.Node, client *functions.Client) error {
		type Order struct {
			Total int `json:"total"`
		}
		reviewed := make(chan Order, 2)
		review := functions.DefineNoResult[Order]("review")
		worker := functions.NewWorker(client)
		review.Handle(worker, func(_ context.Context, order Order) error {
			reviewed <- order
			return nil
		})
		defer runInBackground(ctx, worker)()

		trigger := review.OnSubject("large-orders", "orders.*.created", functions.Filter("args.total > 100"))
		if err := client.Declare(ctx, trigger); err != nil {
			return err
		}

		// Any NATS client can publish. A request is answered when its task is stored.
		conn, err := nats.Connect(node.NATSURL(), nats.Token(node.Token()))
		if err != nil {
			return err
		}
		defer conn.Close()
		for _, body := range []string{`{"total": 20}`, `{"total": 250}`} {
			if _, err := conn.RequestWithContext(ctx, "orders.eu.created", []byte(body)); err != nil {
				return err
			}
		}
		fmt.Println("reviewed an order of", receiveNext(ctx, reviewed).Total)
		return nil
	})
	// Output: reviewed an order of 250
}
