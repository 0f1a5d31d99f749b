package model

import (
	"time"
	"unicode/utf8"
)

// Limits on user input. They fit the most restrictive ledger dialect, so that no valid command can fail a commit.
const (
	// DefaultMaxPayloadBytes is the default size limit of a payload, a result and a checkpoint.
	DefaultMaxPayloadBytes = 256 << 10
	// MaxPayloadBytes is the highest value to which a node's payload limit can be set.
	MaxPayloadBytes = 2 << 20

	// MaxJSONDepth is the maximum nesting depth of a JSON document. It is far enough below the decoder's limit that any
	// document can be embedded in another.
	MaxJSONDepth = 1000

	MaxNameLength = 100                         // characters in a name
	MaxNameBytes  = MaxNameLength * utf8.UTFMax // bytes in a name
	// MaxNameListBytes is the maximum total size of the names that share a column: the scope of a token, or the functions
	// of a batch.
	MaxNameListBytes = 3900

	MaxDescriptionBytes = 2000 // bytes in the description of a definition
	MaxLabelValueBytes  = 255  // bytes in the value of one of its labels

	MaxKeyBytes  = 255  // bytes in an idempotent id, a key, a routing key or a bizNo
	MaxTextBytes = 4000 // bytes stored of an error, a log line or a progress note

	MaxLogLines     = 2000      // lines stored from the start of an attempt's log
	MaxLogBytes     = 256 << 10 // bytes stored from the start
	MaxLogTailLines = 1000      // lines stored from the end
	MaxLogTailBytes = 128 << 10 // bytes stored from the end

	// MaxTasksPerCall is the maximum number of tasks in one request. The SDK and the CLI split larger submits.
	MaxTasksPerCall = 5000
	// MaxMessageBytes is the maximum size of one request. It fits a payload and a checkpoint of MaxPayloadBytes each.
	MaxMessageBytes = 8 << 20
	// TargetMessageBytes is the size at which a sender starts a new message.
	TargetMessageBytes = 1 << 20

	// MaxHeaderBytes is the maximum size of the headers of one request. Over HTTP, it includes the URL.
	MaxHeaderBytes = 64 << 10
	// MaxConnections is the maximum number of HTTP connections to one node.
	MaxConnections = 10_000

	MaxFunctions = 10_000  // in one group
	MaxSlots     = 100_000 // in one worker
	MaxLabels    = 32      // of one worker, selector or definition

	MaxPriority = 100 // the minimum priority is -MaxPriority

	MaxPatterns = 32 // in one subscription or token scope

	MaxGroups   = 1000
	MaxTokens   = 1000 // of one group
	MaxChannels = 100  // in one group
	MaxAlerts   = 100  // in one group

	MaxJobs         = 200_000 // in one group
	MaxShards       = 10_000  // in one batch
	MaxBatches      = 1000    // unfinished batches of one job
	MaxTriggerTimes = 1000    // in the at list of one trigger

	MaxBatchTasks     = 10_000_000 // in one map batch
	MaxBatchFunctions = 32         // in one map batch

	MaxRuns           = 1_000_000 // unfinished runs of one workflow
	MaxRunSignals     = 100       // unread signals of one run
	MaxRunSignalBytes = 4 << 20   // in the payloads of those signals

	MaxSteps            = 1000 // of one workflow
	MaxBranches         = 100  // of one decision
	MaxExpressionLength = 4000 // characters in a step's input or condition
	// MaxStepResultBytes is the maximum total size of a step's results that later steps can read.
	MaxStepResultBytes = 2 << 20

	// MaxJournalEntries and MaxJournalBytes limit the records of one task's steps and signals.
	MaxJournalEntries = 50_000
	MaxJournalBytes   = 64_000_000
	// MaxAwaitedSignals is the maximum number of different signals for which one task waits at a time.
	MaxAwaitedSignals = 1000

	// MaxCronBytes is the maximum length of a cron expression.
	MaxCronBytes = 1000

	// MinInterval is the minimum value of every and fixedDelay.
	MinInterval = 100 * time.Millisecond

	// MaxDelay is the maximum duration in a submit, a snooze or a setting.
	MaxDelay = 100 * 365 * 24 * time.Hour
)
