package main

import (
	"context"
	"io"
	"os"
)

// openInput opens the file at path, or standard input if path is "-". Reads fail after ctx is cancelled, even if they
// are blocked on a terminal or an idle pipe.
func openInput(ctx context.Context, path string) (_ io.ReadCloser, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer file.Close()
		defer stop()
		_, err := io.Copy(writer, file)
		writer.CloseWithError(err)
	}()
	return reader, nil
}

// readInput returns the content of the input at path; see [openInput]. It reads at most maxBytes+1 bytes, so that the
// caller can detect an input that is too large.
func readInput(ctx context.Context, path string, maxBytes int64) ([]byte, error) {
	input, err := openInput(ctx, path)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	return io.ReadAll(io.LimitReader(input, maxBytes+1))
}
