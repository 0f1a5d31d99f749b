package ledger

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// runSignals stores the signals of runs that no step has read yet. Its rows are never updated.
var runSignals = defineTable(
	dialect.TableDefinition{
		Name: "rondo_run_signal", AddedIn: 2, PrimaryKey: []string{"run_id", "signal_no"}, HasLargeRows: true,
	},
	newIntColumn("run_id", func(s *model.RunSignal) *model.BatchID { return &s.Run }),
	newIntColumn("signal_no", func(s *model.RunSignal) *int { return &s.Number }),
	newTextColumn("name", maxNameBytes, func(s *model.RunSignal) *string { return &s.Name }).notNull(),
	newIntColumn("received_at", func(s *model.RunSignal) *model.Time { return &s.ReceivedAt }),
	newIntColumn("payload_bytes", func(s *model.RunSignal) *int { return &s.PayloadBytes }),
	newBlobColumn("payload", func(s *model.RunSignal) *[]byte { return &s.Payload }),
)

var (
	runSignalMetadata = runSignals.withProjection("name", "received_at", "payload_bytes")
	runSignalPayloads = runSignals.withProjection("payload")
)

// RunSignalID identifies an unread signal of a run.
type RunSignalID struct {
	Run    model.BatchID
	Number int
}

// readRunSignals returns the unread signals of each of runs, oldest first and without their payloads.
func readRunSignals(q dialect.Querier, runs []model.BatchID) (map[model.BatchID][]*model.RunSignal, error) {
	rows, err := runSignalMetadata.readRowsIn(q, newQuery("WHERE"), "run_id", mapSlice(runs, dialect.Int))
	if len(rows) == 0 {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b *model.RunSignal) int { return a.Number - b.Number })
	signalsByRun := map[model.BatchID][]*model.RunSignal{}
	for _, row := range rows {
		signalsByRun[row.Run] = append(signalsByRun[row.Run], row)
	}
	return signalsByRun, nil
}

func (r *ReadResult) readRunSignalPayloads(q dialect.Querier, _ Group, readSet *ReadSet) error {
	for _, id := range readSet.Runs.SignalPayloads {
		clause := newQuery("WHERE t.run_id = ? AND t.signal_no = ?", dialect.Int(id.Run), dialect.Int(id.Number))
		rows, err := runSignalPayloads.readRows(q, clause)
		if err != nil {
			return err
		}
		r.RunSignalPayloads = append(r.RunSignalPayloads, rows...)
	}
	return nil
}
