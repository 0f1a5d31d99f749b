package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func (a *bulkAction) retryTask(ctx context.Context, client *api.Client, id string) (_ api.Task, err error) {
	options := api.RetryOptions{FromStep: a.fromStep}
	if path, isFile := strings.CutPrefix(a.payload, "@"); isFile {
		options.Payload, err = readPayloadFile(ctx, path)
	} else if a.payload != "" {
		options.Payload, err = []byte(a.payload), validateJSONArgument(a.payload)
	}
	if err != nil {
		return api.Task{}, err
	}
	return api.NewTaskClient(client).RetryTask(ctx, id, options)
}

// readPayloadFile returns the content of the input at path; see [openInput].
func readPayloadFile(ctx context.Context, path string) ([]byte, error) {
	payload, err := readInput(ctx, path, model.MaxPayloadBytes)
	switch {
	case err != nil:
	case len(payload) == 0:
		err = fmt.Errorf("--payload @%s is empty: write null to remove the payload", path)
	case len(payload) > model.MaxPayloadBytes:
		err = fmt.Errorf("--payload @%s is over the limit of %d bytes", path, model.MaxPayloadBytes)
	}
	return payload, err
}
