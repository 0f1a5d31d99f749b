package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// stepRow is a step of a run with its [model.Step] definition encoded as JSON.
type stepRow struct {
	model.RunStep
	definitionJSON []byte
}

// steps stores the steps of the workflow runs that have started.
var steps = defineTable(
	dialect.TableDefinition{Name: "rondo_step", PrimaryKey: []string{"run_id", "step_no"}, HasLargeRows: true},
	newIntColumn("run_id", func(s *stepRow) *model.BatchID { return &s.Run }),
	newIntColumn("step_no", func(s *stepRow) *int { return &s.Number }),
	newIntColumn("state", func(s *stepRow) *model.StepState { return &s.State }).mutable(),
	newOptionalIntColumn("task_id", func(s *stepRow) *model.TaskID { return &s.Task }).mutable(),
	newOptionalIntColumn("batch_id", func(s *stepRow) *model.BatchID { return &s.Batch }).mutable(),
	newNameColumn("chosen_step", func(s *stepRow) *string { return &s.ChosenStep }).mutable().renamedIn(2, "chosen"),
	newBoolColumn("fatal", func(s *stepRow) *bool { return &s.Fatal }).mutable(),
	newOptionalIntColumn("started_at", func(s *stepRow) *model.Time { return &s.StartedAt }).mutable(),
	newOptionalIntColumn("ended_at", func(s *stepRow) *model.Time { return &s.EndedAt }).mutable(),
	newOptionalIntColumn("succeeded", func(s *stepRow) *int { return &s.Succeeded }).mutable(),
	newOptionalIntColumn("failed", func(s *stepRow) *int { return &s.Failed }).mutable(),
	newBoolColumn("result_is_list", func(s *stepRow) *bool { return &s.IsResultList }).mutable().renamedIn(2, "listed"),
	newBoolColumn("result_too_large", func(s *stepRow) *bool { return &s.IsResultTooLarge }).
		mutable().renamedIn(2, "oversize"),
	newTextColumn("error_text", maxTextBytes, func(s *stepRow) *string { return &s.Error }).mutable(),
	newBlobColumn("document", func(s *stepRow) *[]byte { return &s.definitionJSON }).notNull(),
	newBlobColumn("result", func(s *stepRow) *[]byte { return &s.Result }).mutable(),

	newOptionalIntColumn("wake_at", func(s *stepRow) *model.Time { return &s.WakeAt }).mutable().addedIn(2),
	newOptionalIntColumn("deadline", func(s *stepRow) *model.Time { return &s.Deadline }).mutable().addedIn(2),
	newBoolColumn("timing_out", func(s *stepRow) *bool { return &s.IsTimingOut }).mutable().addedIn(2),
	newBoolColumn("after_run_failure", func(s *stepRow) *bool { return &s.IsAfterRunFailure }).mutable().addedIn(2),
)

var (
	stepsWithoutResults = steps.withSelection(slices.DeleteFunc(slices.Clone(steps.columns),
		func(c column[stepRow]) bool { return c.Name == "result" }))
	stepResults     = steps.withProjection("result")
	stepDefinitions = steps.withUpdates("document")
)

// StepID identifies a step of a workflow run.
type StepID struct {
	Run    model.BatchID
	Number int
}

// StepChanges are the changes to steps in one commit. The elements are copies, and an update also writes the Result.
// If Updated lists a step more than once, the last element is written.
type StepChanges struct {
	Created, Updated []model.RunStep
	// Redefined lists the steps of which only the definition is written.
	Redefined []model.RunStep
}

// buildRunWrites returns the statements for the steps, the signals and the parked state of runs. Deleting a run deletes
// its steps and signals.
func (c *Changes) buildRunWrites(g Group) ([]dialect.Write, error) {
	var deletedRuns []model.BatchID
	for _, b := range c.Batches.Deleted {
		if b.IsRun() {
			deletedRuns = append(deletedRuns, b.ID)
		}
	}
	if c.countRunRows()+len(deletedRuns) == 0 {
		return nil, nil
	}
	created, createdErr := encodeSteps(c.Steps.Created)
	redefined, redefinedErr := encodeSteps(c.Steps.Redefined)
	// Earlier updates of a step are dropped, because a database may apply the rows of one statement in any order.
	var updated []*stepRow
	seen := map[StepID]bool{}
	for _, s := range slices.Backward(c.Steps.Updated) {
		if id := (StepID{s.Run, s.Number}); !seen[id] {
			seen[id], updated = true, append(updated, &stepRow{RunStep: s})
		}
	}
	return append(c.ParkedRuns.buildWrites(g),
		steps.buildWrite(dialect.Insert, g, created),
		steps.buildWrite(dialect.Update, g, updated),
		stepDefinitions.buildWrite(dialect.Update, g, redefined),
		steps.buildDeleteByID("run_id", deletedRuns),
		runSignals.buildWrite(dialect.Delete, g, c.RunSignals.Deleted),
		runSignals.buildWrite(dialect.Insert, g, c.RunSignals.Created),
		runSignals.buildDeleteByID("run_id", deletedRuns),
	), cmp.Or(createdErr, redefinedErr)
}

func (c *Changes) countRunRows() int {
	return len(c.Steps.Created) + len(c.Steps.Updated) + len(c.Steps.Redefined) + c.RunSignals.countRows() +
		c.ParkedRuns.countRows()
}

func encodeSteps(runSteps []model.RunStep) (rows []*stepRow, err error) {
	rows = mapSlice(runSteps, func(s model.RunStep) *stepRow {
		definition, encodeErr := encodeJSON(&s.Step)
		err = errors.Join(err, encodeErr)
		return &stepRow{s, definition}
	})
	return rows, err
}

// readSteps returns the steps of each of runs, in order and without their results.
func readSteps(q dialect.Querier, runs []model.BatchID) (map[model.BatchID][]model.RunStep, error) {
	rows, err := stepsWithoutResults.readRowsIn(q, newQuery("WHERE"), "run_id", mapSlice(runs, dialect.Int))
	if len(rows) == 0 {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b *stepRow) int { return a.Number - b.Number })
	stepsByRun := map[model.BatchID][]model.RunStep{}
	for _, row := range rows {
		if err := json.Unmarshal(row.definitionJSON, &row.Step); err != nil {
			return nil, fmt.Errorf("decode step %d of run %d: %w", row.Number, row.Run, err)
		}
		stepsByRun[row.Run] = append(stepsByRun[row.Run], row.RunStep)
	}
	return stepsByRun, err
}

func (r *ReadResult) readRunSteps(q dialect.Querier, _ Group, readSet *ReadSet) (err error) {
	runs := slices.Clone(readSet.RunSteps)
	for _, parked := range r.ParkedRuns {
		runs = append(runs, parked.Run)
	}
	slices.Sort(runs)
	runs = slices.Compact(runs)
	if r.RunSteps, err = readSteps(q, runs); err != nil {
		return err
	}
	if r.RunSignals, err = readRunSignals(q, runs); err != nil {
		return err
	}
	for _, id := range readSet.StepResults {
		clause := newQuery("WHERE t.run_id = ? AND t.step_no = ?", dialect.Int(id.Run), dialect.Int(id.Number))
		rows, err := stepResults.readRows(q, clause)
		if err != nil {
			return err
		}
		var result []byte
		if len(rows) > 0 {
			result = rows[0].Result
		}
		r.StepResults = append(r.StepResults, result)
	}
	return nil
}

// newWorkflowStepColumn is the column of rondo_task with the run's id, the workflow's name and the step's name,
// separated by spaces. It is a single column because most tasks have none of them.
func newWorkflowStepColumn() column[model.Task] {
	return newCustomColumn("workflow_step", dialect.Characters,
		func(t *model.Task) bool { return t.WorkflowStep != nil },
		func(_ Group, t *model.Task) dialect.Value {
			return dialect.Text(t.WorkflowStep.Run.String() + " " + t.WorkflowStep.Workflow + " " + t.WorkflowStep.Name)
		},
		func(t *model.Task, row dialect.Row, i int) {
			if id, names, found := strings.Cut(row.Text(i), " "); found {
				t.WorkflowStep = new(model.WorkflowStep)
				t.WorkflowStep.Run, _ = model.ParseRunID(id)
				t.WorkflowStep.Workflow, t.WorkflowStep.Name, _ = strings.Cut(names, " ")
			}
		},
	).withMaxBytes(maxIdentifierBytes + 2*maxNameBytes).addedIn(2)
}
