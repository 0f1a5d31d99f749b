// Package functions is the Go SDK of Rondo. It defines functions, runs their handlers on workers, and submits tasks.
//
//	var sendInvoice = functions.Define[Invoice, Receipt]("send-invoice", functions.Timeout(time.Minute))
//
//	client, err := functions.Connect(ctx)
//
//	worker := functions.NewWorker(client, functions.Concurrency(32))
//	sendInvoice.Handle(worker, func(ctx context.Context, in Invoice) (Receipt, error) { ... })
//	go worker.Run(ctx)
//
//	task, err := sendInvoice.Submit(ctx, client, invoice, functions.IdempotentID(invoice.No))
//	receipt, err := task.Wait(ctx)
//
// Inputs and results are encoded as JSON. A task runs at least once, so a handler must be idempotent.
//
// To make a handler durable, see [RunStep], [Sleep], [WaitForSignal] and [Function.Invoke].
// To run a function on a schedule, see [Function.Job]. To retry a call in the process and then durably, see
// [DefineScene]. To run functions as the steps of a graph, see [DefineWorkflow].
package functions
