package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/cmd/rondo/internal/jsonl"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

func newSubmitCommand(g *globalOptions) *cobra.Command {
	cmd := newSubmitterCommand(g, "function")
	cmd.Use, cmd.Short = "submit FUNCTION [JSON]", "Submit a task, or one task per line of a file"
	cmd.Long = `Submit a task, or one task per line of a file, and print each id after the task is stored on disk.

In a file, blank lines and comments (# or //) are skipped. An invalid line is reported, and the others are submitted.
With --file, --idempotent-id ID gives the task on line N the idempotent id ID:N. With --dedup-for as well,
submitting the file again within that duration does not repeat the tasks that have already ended.`
	cmd.Example = `  rondo submit greet '{"name": "Ada"}' --wait
  rondo submit charge --file orders.jsonl --delay 5m`
	return cmd
}

// newSubmitterCommand returns a command that submits tasks to a function or a scene, according to kind. The caller sets
// its name and help text.
func newSubmitterCommand(g *globalOptions, kind string) *cobra.Command {
	s := &submitter{printer: &g.printer, kind: kind}
	cmd := &cobra.Command{
		Args: acceptArgsUpTo(2),
		RunE: g.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			s.client, s.function = client, args[0]
			return s.submitAll(ctx, args[1:])
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&s.file, "file", "f", "", "a `file` with one JSON payload per line, or - for standard input")
	addSubmitOptionFlags(cmd, &s.options, kind == "scene")
	flags.BoolVar(&s.wait, "wait", false, "wait for completion and print the result; exit with status 1 on failure")
	return cmd
}

// submitter holds the state of one invocation of `rondo submit` or `rondo retry report`.
type submitter struct {
	*printer
	client               *api.Client
	kind, function, file string
	options              api.SubmitOptions
	wait                 bool

	pendingLines []jsonl.Line
	// pendingBytes estimates the request size for pendingLines. Each line adds its payload size plus overheadBytes.
	pendingBytes, overheadBytes int
	receiptsToAwait             []api.Receipt
	hasWarned                   bool
	// singleTaskErr is the failure of the task if --file is not set. With --file, failures are only counted.
	singleTaskErr           error
	totalCount, failedCount int
}

func (s *submitter) submitAll(ctx context.Context, payload []string) error {
	options, err := s.options.Parse(s.kind == "scene")
	if err == nil {
		err = options.ValidateOptions()
	}
	switch {
	case err != nil:
	case s.file != "" && len(payload) > 0:
		err = errors.New("a payload argument and --file are mutually exclusive")
	case s.file != "":
		err = s.submitFile(ctx)
	case len(payload) > 0:
		err = s.addLine(ctx, jsonl.Line{Value: []byte(payload[0]), Err: validateJSONArgument(payload[0])})
	default:
		err = s.addLine(ctx, jsonl.Line{})
	}
	if err == nil {
		err = s.flushPending(ctx)
	}
	for _, receipt := range s.receiptsToAwait {
		if err == nil {
			err = s.waitForResult(ctx, receipt)
		} else {
			s.printNotice("task %s was stored, but its result was not awaited", receipt.ID)
		}
	}
	if err == nil && s.failedCount > 0 && s.file != "" {
		return fmt.Errorf("%d of %d tasks were rejected or did not succeed", s.failedCount, s.totalCount)
	}
	return errors.Join(err, s.singleTaskErr)
}

func validateJSONArgument(payload string) error {
	if err := model.ValidateJSON("payload", []byte(payload), model.MaxPayloadBytes); err != nil {
		return fmt.Errorf(`%w (put JSON in single quotes: '{"key": "value"}' or '"text"')`, err)
	}
	return nil
}

func (s *submitter) submitFile(ctx context.Context) error {
	file, err := openInput(ctx, s.file)
	if err != nil {
		return err
	}
	defer file.Close()
	connection, err := s.client.GetConnection(ctx)
	if err != nil {
		return err
	}
	options, _ := json.Marshal(s.options) // strings and integers always encode
	s.overheadBytes = len(options) + len(`"payload":,:1234567890`)
	isSingleArray := false
	for line, err := range jsonl.ReadLines(file, connection.MaxPayload) {
		isSingleArray = s.totalCount == 0 && line.Err == nil && bytes.HasPrefix(line.Value, []byte("["))
		if err != nil {
			return errors.Join(s.flushPending(ctx), fmt.Errorf("%s:%d: %w", s.file, line.Number, err))
		}
		if err := s.addLine(ctx, line); err != nil {
			return err
		}
	}
	if s.totalCount == 0 {
		s.printNotice("%s contains no tasks", s.file)
	} else if isSingleArray {
		s.printNotice("warning: %s contains one JSON array, which is one task; for one task per element, use jq -c '.[]'",
			s.file)
	}
	return nil
}

func (s *submitter) addLine(ctx context.Context, line jsonl.Line) error {
	if s.totalCount++; line.Err != nil {
		s.recordFailure(line.Number, line.Err)
	} else {
		s.pendingLines, s.pendingBytes = append(s.pendingLines, line), s.pendingBytes+s.overheadBytes+len(line.Value)
	}
	if len(s.pendingLines) < model.MaxTasksPerCall && s.pendingBytes < model.TargetMessageBytes {
		return nil
	}
	return s.flushPending(ctx)
}

// recordFailure counts a task that was rejected or did not succeed. With --file it prints err immediately, prefixed by
// lineNumber unless that is 0.
func (s *submitter) recordFailure(lineNumber int, err error) {
	switch s.failedCount++; {
	case s.file == "":
		s.singleTaskErr = err
	case lineNumber == 0:
		s.printNotice("%v", err)
	default:
		s.printNotice("%s:%d: %v", s.file, lineNumber, err)
	}
}

// overloadRetryPolicy retries an overloaded error for about 30 s. Retrying is safe, because the node returns that error
// only for a request that it has not applied.
var overloadRetryPolicy = retry.Policy{
	Attempts: 20, Backoff: retry.Exponential(50*time.Millisecond, 2*time.Second).WithJitter(0.2),
	Judge: func(err error) (bool, *time.Duration) { return errors.Is(err, model.Overloaded), nil },
}

func (s *submitter) flushPending(ctx context.Context) error {
	lines := s.pendingLines
	if s.pendingLines, s.pendingBytes = nil, 0; len(lines) == 0 {
		return nil
	}
	tasks := make([]api.Submission, len(lines))
	for i, line := range lines {
		tasks[i] = api.Submission{Payload: line.Value, SubmitOptions: s.options}
		if s.file != "" && s.options.IdempotentID != "" {
			tasks[i].IdempotentID += ":" + strconv.Itoa(line.Number)
		}
	}
	var receipts []api.Receipt
	err := retry.Do(ctx, overloadRetryPolicy, func(ctx context.Context) (err error) {
		receipts, err = s.client.SubmitTasks(ctx, s.kind, s.function, tasks)
		return err
	})
	if err != nil && s.file != "" {
		err = fmt.Errorf("%s: failed to submit lines %d to %d: %w", s.file, lines[0].Number, lines[len(lines)-1].Number, err)
	}
	for i := 0; i < len(receipts) && err == nil; i++ {
		if rejection := receipts[i].Error; rejection != nil {
			s.recordFailure(lines[i].Number, rejection)
		} else {
			err = s.handleReceipt(receipts[i])
		}
	}
	return err
}

func (s *submitter) handleReceipt(receipt api.Receipt) error {
	if receipt.Warning != "" && !s.hasWarned {
		s.hasWarned = true
		s.printNotice("warning: %s", receipt.Warning)
	}
	if receipt.Duplicate && !s.json {
		s.printNotice(
			"duplicate: task %s has the same idempotent id, or received the payload by debounce; no task was created",
			receipt.ID)
	}
	if s.wait {
		s.receiptsToAwait = append(s.receiptsToAwait, receipt)
		return nil
	}
	return s.printResult(receipt, receipt.ID)
}

func (s *submitter) waitForResult(ctx context.Context, receipt api.Receipt) error {
	task, err := s.client.WaitForTask(ctx, receipt.ID)
	if err != nil {
		return err
	}
	if taskErr := task.CheckSucceeded(); taskErr != nil {
		if s.recordFailure(0, taskErr); !s.json {
			return nil
		}
	}
	if task.ResultError != "" && !s.json {
		s.printNotice("task %s succeeded without a result: %s", task.ID, task.ResultError)
	}
	return s.printResult(struct {
		api.Task
		Duplicate bool `json:"duplicate"`
	}{task, receipt.Duplicate}, string(task.Result))
}
