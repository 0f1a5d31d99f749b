package main

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestOpenInputCancellationUnblocksIdlePipe(t *testing.T) {
	stdin := os.Stdin
	defer func() { os.Stdin = stdin }()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	os.Stdin = reader
	ctx, cancel := context.WithCancel(t.Context())
	input := must.For(t).Get(openInput(ctx, "-"))
	cancel()

	var readErr error
	readReturned := make(chan struct{})
	go func() {
		defer close(readReturned)
		_, readErr = io.ReadAll(input)
	}()
	waitForClose(t, "the read returns", readReturned)
	assert.ErrorIs(t, readErr, context.Canceled)
}
