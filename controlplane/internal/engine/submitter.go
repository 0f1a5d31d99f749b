package engine

import (
	"cmp"
	"log/slog"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// submitter creates tasks from submissions. It implements [cycle.Component].
type submitter struct {
	cycle.BaseComponent
	cycle       *cycle.State
	functions   *catalog.Functions
	tasks       *taskStore
	keys        *flowKeys
	idempotency *idempotencyIndex

	// newestByKey has the newest task of each debounced key that a command of this cycle uses.
	newestByKey map[model.FlowKey]*model.Task
	// promotedNames collects the result of the current call to createTasks.
	promotedNames []string
}

func newSubmitter(tasks *taskStore) *submitter {
	return &submitter{
		cycle: tasks.cycle, functions: tasks.functions, tasks: tasks, keys: tasks.keys, idempotency: tasks.idempotency,
		newestByKey: map[model.FlowKey]*model.Task{},
	}
}

// planSubmissionReads requests the rows against which submissions are deduplicated and debounced.
func (s *submitter) planSubmissionReads(reads *ledger.ReadSet, submissions []model.Submission) {
	for i := range submissions {
		submission := &submissions[i]
		s.planTaskReads(reads, submission)
		if submission.MessageID != "" {
			reads.Aliases = append(reads.Aliases, submission.GetMessageKey())
		}
		if i == 0 && submission.Fingerprint != 0 {
			s.idempotency.planKeyRead(reads, submission.GetCounterpartKey())
		}
	}
}

// planTaskReads requests the rows that createTask needs.
func (s *submitter) planTaskReads(reads *ledger.ReadSet, submission *model.Submission) {
	if s.functions.GetPolicy(submission.Function).KeyRules.Debounce > 0 {
		key, _ := s.keys.resolveSubmittedKey(submission)
		reads.Debounced = append(reads.Debounced, model.FlowKey{Function: submission.Function, Key: key})
	}
	if submission.IdempotentID != "" {
		s.idempotency.planKeyRead(reads, getIdempotencyKey(submission))
	}
}

func getIdempotencyKey(submission *model.Submission) model.IdempotencyKey {
	return model.IdempotencyKey{Function: submission.Function, IdempotentID: submission.IdempotentID}
}

// ApplyReads implements [cycle.Component].
func (s *submitter) ApplyReads(rows *ledger.ReadResult) {
	for _, row := range rows.Debounced {
		s.newestByKey[row.QualifiedFlowKey()] = s.tasks.ResolveLoaded(row)
	}
}

// Flush implements [cycle.Component].
func (s *submitter) Flush() { resetMap(&s.newestByKey) }

// createTasks returns a receipt for each submission, or an error and creates nothing.
// promotedNames lists the registered functions that a report among them has turned into scenes.
func (s *submitter) createTasks(
	submissions []model.Submission, owner string,
) (receipts []model.Receipt, promotedNames []string, err error) {
	if err := cmp.Or(s.cycle.CheckAcceptsWork(), s.checkFingerprints(submissions)); err != nil {
		return nil, nil, err
	}
	receipts, s.promotedNames = make([]model.Receipt, len(submissions)), nil
	for i := range submissions {
		if submission := &submissions[i]; submission.MessageID == "" {
			receipts[i] = s.createTask(submission, owner)
		} else {
			receipts[i] = s.createOncePerMessage(submission, owner)
		}
	}
	return receipts, s.promotedNames, nil
}

// checkFingerprints returns an error if an Idempotency-Key among submissions was first used with another request.
func (s *submitter) checkFingerprints(submissions []model.Submission) error {
	for i := range submissions {
		submission := &submissions[i]
		if submission.Fingerprint == 0 {
			continue
		}
		_, stored := s.idempotency.findHolder(getIdempotencyKey(submission))
		err := model.CheckFingerprint(stored, submission.Fingerprint)
		if i == 0 {
			_, counterpart := s.idempotency.findHolder(submission.GetCounterpartKey())
			err = cmp.Or(err, submission.CheckCounterpart(counterpart))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// createOncePerMessage is createTask, deduplicated by submission.MessageID.
func (s *submitter) createOncePerMessage(submission *model.Submission, owner string) model.Receipt {
	key := submission.GetMessageKey()
	if alias := s.idempotency.findAlias(key); alias != nil {
		return model.Receipt{ID: alias.Task, Duplicate: true}
	}
	receipt := s.createTask(submission, owner)
	if receipt.ID != 0 {
		s.idempotency.addAlias(&model.Alias{Key: key, Task: receipt.ID, DedupFor: model.MessageIDWindow})
	}
	return receipt
}

// createTask returns the zero receipt for a report to a scene that does not exist and may not be created.
func (s *submitter) createTask(submission *model.Submission, owner string) model.Receipt {
	t, now := submission.NewTask(), s.cycle.Now
	t.Owner = owner
	if submission.Report {
		scene, wasPromoted := s.functions.ResolveScene(t.Function)
		if scene == nil {
			return model.Receipt{}
		} else if wasPromoted {
			s.promotedNames = append(s.promotedNames, t.Function)
		}
		t.Kind = model.RetryTask
	}
	if holder, _ := s.idempotency.findHolder(t.IdempotencyKey()); holder != 0 {
		return model.Receipt{ID: holder, Duplicate: true}
	}
	policy := s.functions.GetPolicy(t.Function)
	rules := &policy.KeyRules
	t.FlowKey, t.DerivedKey = s.keys.resolveSubmittedKey(submission)
	t.ScheduledAt, t.ExpiresAt = submission.ResolveTimes(now)
	if rules.Debounce > 0 {
		if waiting := s.findCoalescingTarget(t); waiting != nil {
			s.coalesceSubmit(waiting, t, rules)
			return model.Receipt{ID: waiting.ID, Duplicate: true}
		}
		// Any other task of the key has started, which has advanced the function's order past it.
		orderTime := s.keys.allocateOrderTime(s.functions.Find(t.Function))
		t.ScheduledAt = max(t.ScheduledAt, orderTime, computeDebounceTime(rules, now, now))
	}
	s.idempotency.acquireKey(t)
	isImmediate := submission.Delay == 0 && submission.RunAt == 0
	if submission.Failure != "" {
		s.recordReportedFailure(t, submission.Failure, policy, isImmediate)
	}
	dueAt := t.ScheduledAt
	if rules.Ordered && rules.Debounce == 0 && isImmediate {
		if dueAt = s.keys.allocateOrderTime(s.functions.Find(t.Function)); t.ScheduledAt > dueAt {
			t.NotBefore = t.ScheduledAt // a report keeps its queue position during its first backoff
		}
	} else if t.HasKeyOrPriority() {
		dueAt = max(dueAt, now) // a time in the past must not overtake the waiting tasks
	}
	s.tasks.insertTask(t, dueAt)
	if rules.Debounce > 0 {
		s.recordNewestOfKey(t)
	}
	return model.Receipt{ID: t.ID}
}

// recordReportedFailure makes t, the next task to be inserted, start like one whose attempt has failed with failure.
// Its first backoff applies only if isImmediate, that is if the submitter has chosen no time.
func (s *submitter) recordReportedFailure(t *model.Task, failure string, policy *model.Policy, isImmediate bool) {
	t.ID, t.LastAttempt.Error = s.cycle.GroupState.LastTask+1, failure
	if retryAt := computeRetryTime(t, policy, s.cycle.Now); isImmediate && retryAt != model.Never {
		t.ScheduledAt = max(t.ScheduledAt, retryAt)
	}
	s.cycle.Changes.Logs = append(s.cycle.Changes.Logs, &model.LogLine{
		Task: t.ID, Number: 1, At: s.cycle.Now, Level: int(slog.LevelError), Text: model.SanitizeText("reported: " + failure),
	})
}
