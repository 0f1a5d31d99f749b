package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
)

// functionFlagsByKey maps the keys of a function in the worker's file to the flags that replace them.
var functionFlagsByKey = map[string]string{
	"name": "function", "url": "url", "concurrency": "concurrency", "grace": "grace", "idleTimeout": "idle-timeout",
	"startTimeout": "start-timeout", "readyPath": "ready-path", "timeout": "timeout", "maxAttempts": "max-attempts",
	"secretFile": "secret-file",
}

// workerFlags holds the flags of rondo worker.
type workerFlags struct {
	functionNames                                        []string
	filePath, workerName, version, serviceURL, readyPath string
	secretFile                                           string
	labels                                               labelsFlag
	concurrency, maxAttempts                             int
	timeout, drain, grace, idleTimeout, startTimeout     model.Duration
}

func newWorkerCommand(g *globalOptions) *cobra.Command {
	w := &workerFlags{
		labels: labelsFlag{}, drain: model.Duration(15 * time.Second), grace: defaultGracePeriod,
		idleTimeout: defaultIdleTimeout, startTimeout: defaultStartTimeout,
	}
	cmd := &cobra.Command{
		Use:   "worker --function NAME [flags] [--url URL] [-- COMMAND [ARG...]]",
		Short: "Run a program, or call an HTTP service, for each task of a function",
		Long: `Run a program, or call an HTTP service, for each task of a function.

Program mode (-- COMMAND):
  The command runs without a shell and reads the payload from standard input. Standard output is the result:
  JSON is stored unchanged, and other text as a string. Standard error is the attempt's log. A nonzero exit
  status fails the attempt.

  The environment contains RONDO_TASK_ID, RONDO_FUNCTION, RONDO_ATTEMPT, RONDO_SCHEDULED_AT,
  RONDO_IDEMPOTENT_ID, RONDO_BIZ_NO, RONDO_KEY, RONDO_JOB, RONDO_BATCH_ID, RONDO_SHARD_INDEX,
  RONDO_SHARD_TOTAL, RONDO_WORKFLOW, RONDO_RUN_ID and RONDO_STEP.

  In a map job, RONDO_CHILDREN is the path of a file. Each line that the program appends to it, such as
  {"function": "count", "payload": 1}, becomes a task of the batch if the attempt succeeds.

  On a timeout or cancellation, the program and its descendants receive SIGTERM, and SIGKILL after --grace.
  No process outlives the attempt or the worker.

HTTP mode (--url URL):
  Each attempt is a POST request with the payload as its body, and the metadata in headers such as Rondo-Task-Id.
  A 2xx status succeeds, with the response body as the result. 422 fails the task permanently. 429 postpones
  the task without consuming an attempt. Any other status fails the attempt. A Retry-After header sets the delay
  before the next attempt, up to one day.

  On a timeout or cancellation, the connection is closed. While the service is unreachable, tasks are requeued
  without consuming an attempt.

On-demand mode (--url URL -- COMMAND):
  The command is the HTTP service. The worker starts it when a task arrives, restarts it after a crash, and stops
  it after --idle-timeout. The environment variable PORT has the port of the URL; port 0 selects a free one.
  The service's output goes to the worker's log. While it does not start, tasks are postponed without consuming
  an attempt. A task that crashes it fails, and the tasks that ran at the same time do not.

Several functions:
  Repeat --function to share the command or the service, and --concurrency. With --file, each function has its own
  command, URL and slots:

    functions:
      - {name: resize, command: [python3, resize.py], url: "http://127.0.0.1:0/run", concurrency: 4}
      - {name: report, command: [./report.sh], env: {LANG: C}, settings: {timeout: 5m}}

The worker waits for the node if it is unavailable. On SIGTERM, SIGINT or SIGHUP, the worker stops accepting tasks
and waits up to --drain for the running ones. An interrupted task is requeued without consuming an attempt.`,
		Example: `  rondo worker --function resize --concurrency 4 -- ./resize.py --quality 80
  rondo worker --function resize --concurrency 16 --url http://127.0.0.1:8080/run
  rondo worker --function resize --url http://127.0.0.1:0/run -- python3 service.py
  rondo worker --file worker.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := w.buildConfig(cmd, args)
			if err != nil {
				return err
			}
			return config.runWorker(cmd.Context(), g)
		},
	}
	w.addFlags(cmd.Flags())
	return cmd
}

func (w *workerFlags) addFlags(flags *pflag.FlagSet) {
	flags.SetInterspersed(false) // flags after COMMAND belong to the program
	flags.StringArrayVar(&w.functionNames, "function", nil,
		"the `name` of a function whose tasks the worker runs (repeatable)")
	flags.StringVarP(&w.filePath, "file", "f", "", "the `path` of a YAML file that describes the functions")
	flags.StringVar(&w.serviceURL, "url", "", "the `URL` of an HTTP service to call for each task")
	flags.StringVar(&w.secretFile, "secret-file", "",
		"the `path` of a file with a secret that signs the requests to --url as Standard Webhooks")
	flags.IntVar(&w.concurrency, "concurrency", 1, "the maximum number of concurrent tasks")
	flags.StringVar(&w.workerName, "name", "", "the `prefix` of the worker id (default: the host name)")
	flags.StringVar(&w.version, "version", "",
		"the `version` of the functions' code (default: the file's, or $RONDO_WORKER_VERSION)")
	flags.Var(w.labels, "label", "a `name=value` label for selectors to match (repeatable)")
	flags.Var(durationFlag{&w.timeout}, "timeout", "declare the function's timeout per attempt (default 30m)")
	flags.IntVar(&w.maxAttempts, "max-attempts", 0, "declare the function's maximum number of attempts (default 10)")
	flags.Var(
		durationFlag{&w.drain},
		"drain",
		"the time that running tasks may continue after the worker receives SIGTERM",
	)
	flags.Var(durationFlag{&w.grace}, "grace", "the time between SIGTERM and SIGKILL when a command is stopped")
	flags.Var(durationFlag{&w.idleTimeout}, "idle-timeout",
		"the time without a task after which an on-demand service is stopped; 0 means never")
	flags.Var(durationFlag{&w.startTimeout}, "start-timeout", "the time in which an on-demand service must become ready")
	flags.StringVar(&w.readyPath, "ready-path", "",
		"a `path` that answers GET with 2xx once an on-demand service is ready (default: when it accepts a connection)")
}

// buildConfig validates the command line, so that a mistake is reported before the worker waits for the node.
func (w *workerFlags) buildConfig(cmd *cobra.Command, commandLine []string) (config *workerConfig, err error) {
	if err := validateOptionalVersion(w.version); err != nil {
		return nil, fmt.Errorf("--version: %w", err)
	}
	config = &workerConfig{version: w.version, options: []functions.WorkerOption{
		functions.DrainFor(time.Duration(w.drain)), functions.WorkerName(w.workerName),
		functions.Labels(map[string]string(w.labels)),
	}}
	if w.filePath != "" {
		if len(commandLine) > 0 {
			return nil, errors.New("a command has no effect with --file: give each function in the file its command")
		}
		const situation = "with --file: set it for each function in the file"
		if err := rejectFlagsIf(true, cmd, situation, slices.Sorted(maps.Values(functionFlagsByKey))...); err != nil {
			return nil, err
		}
		if config.file, err = readWorkerFile(w.filePath); err != nil {
			return nil, err
		}
		config.version = cmp.Or(w.version, config.file.Version)
		return config, nil
	}
	if len(w.functionNames) == 0 || len(commandLine) == 0 && w.serviceURL == "" {
		return nil, fmt.Errorf("either --file, or --function with a command, --url or both, is required; usage: %s",
			cmd.UseLine())
	}
	config.flagFunction = w.buildFunction(cmd.Flags(), commandLine)
	for _, name := range w.functionNames {
		if name = model.NormalizeName(name); slices.Contains(config.names, name) {
			return nil, fmt.Errorf("--function %s is given twice", name)
		}
		config.names, config.flagFunction.Name = append(config.names, name), name
		err := config.flagFunction.Validate(cron.Validate)
		if fieldErr, ok := errors.AsType[model.FieldError](err); ok {
			if flag := functionFlagsByKey[fieldErr.Field]; flag != "" {
				return nil, fmt.Errorf("--%s %w", flag, fieldErr.Err)
			}
			return nil, fieldErr.Err // the error of a setting names it
		} else if err != nil {
			return nil, err
		}
	}
	return config, nil
}

func (w *workerFlags) buildFunction(flags *pflag.FlagSet, commandLine []string) workerFunction {
	return workerFunction{
		Command:      commandLine,
		URL:          w.serviceURL,
		Concurrency:  &w.concurrency,
		ReadyPath:    w.readyPath,
		SecretFile:   w.secretFile,
		Grace:        getIfChanged(flags, "grace", &w.grace),
		IdleTimeout:  getIfChanged(flags, "idle-timeout", &w.idleTimeout),
		StartTimeout: getIfChanged(flags, "start-timeout", &w.startTimeout),
		Settings: model.Settings{
			Timeout:     getIfChanged(flags, "timeout", &w.timeout),
			MaxAttempts: getIfChanged(flags, "max-attempts", &w.maxAttempts),
		},
	}
}

// getIfChanged returns value if the flag with name is set on the command line, and otherwise nil.
func getIfChanged[T any](flags *pflag.FlagSet, name string, value *T) *T {
	if !flags.Changed(name) {
		return nil
	}
	return value
}
