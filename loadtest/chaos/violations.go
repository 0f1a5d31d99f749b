package chaos

import (
	"fmt"
	"slices"
	"sync"
)

// Rule is the description of an invariant that must hold under all faults.
type Rule string

// The rules that a run checks.
const (
	RuleNoLostTask          Rule = "every acknowledged task is stored in the ledger as submitted"
	RuleNoDuplicateTask     Rule = "a submit creates at most one task, and a duplicate creates none"
	RuleExpectedFinalState  Rule = "every task reaches the final state that its handler determines"
	RuleSingleResult        Rule = "a task has one immutable result, from its last attempt"
	RuleUniqueAttempts      Rule = "every handler call has a unique attempt number"
	RuleNoEarlyStart        Rule = "nothing starts before its due time"
	RuleIdempotency         Rule = "an idempotent id has at most one live task and is released when that task ends"
	RuleFlowControl         Rule = "concurrency limits and per-key order are enforced"
	RuleOneBatchPerFiring   Rule = "each firing has one complete batch or a skip record"
	RuleStepOrder           Rule = "each workflow step runs once, after its predecessor"
	RuleSingleCallback      Rule = "each terminal retry task has exactly one callback"
	RuleRecordedSteps       Rule = "a step is recorded once, keeps its result and never runs again"
	RuleSignalsStored       Rule = "each acknowledged signal is stored exactly once"
	RuleSingleChild         Rule = "each child is created once, and its end reaches its parent"
	RuleCompensations       Rule = "a failed task runs its compensations in reverse order"
	RuleEventsRelayed       Rule = "the event stream contains the ledger's events"
	RuleNoMissedEvent       Rule = "a durable consumer receives every event"
	RuleCorrectConsumer     Rule = "a shard or broadcast task reaches only a consumer that it is meant for"
	RuleDurableConfirmation Rule = "a confirmed acknowledgement of a current attempt completes its task"
	RuleOneTaskPerMessage   Rule = "each trigger has exactly one task for each stored message"
	RuleMessageOrder        Rule = "the messages of each key run in order"
	RuleResultsPublished    Rule = "each result and each failure is published at least once"
	RuleNoLeakedState       Rule = "no claim, queue range or task count outlives its tasks"
	RuleLiveness            Rule = "tasks make progress, and every slot is usable"
	RuleNoCrash             Rule = "no process panics or exits unexpectedly"
)

// Violation summarizes the failures of one rule.
type Violation struct {
	Rule  Rule `json:"rule"`
	Count int  `json:"count"`
	// Examples describes the first five failures.
	Examples []string `json:"examples"`
}

// violationLog collects violations by rule. It is safe for concurrent use.
type violationLog struct {
	mu         sync.Mutex
	violations []Violation
}

func (l *violationLog) addViolation(rule Rule, format string, args ...any) {
	const maxExamples = 5
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.violations, func(v Violation) bool { return v.Rule == rule })
	if i < 0 {
		i, l.violations = len(l.violations), append(l.violations, Violation{Rule: rule})
	}
	v := &l.violations[i]
	v.Count++
	if v.Count <= maxExamples {
		v.Examples = append(v.Examples, fmt.Sprintf(format, args...))
	}
}

func (l *violationLog) listViolations() []Violation {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]Violation{}, l.violations...)
}
