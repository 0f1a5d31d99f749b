package ledgertest

import (
	"github.com/rondo/rondo/ledger"
)

func checkConsumersAreFenced(f *fixture) {
	requireConsumers := func(group ledger.Group, stream string, expected ...*ledger.Consumer) {
		actual, err := f.ledger.ListConsumers(f.ctx, group, stream)
		f.requireNoError(err)
		requireEqual(f, expected, actual)
	}
	writeConsumers := func(node string, put []*ledger.Consumer, deleted ...*ledger.Consumer) error {
		return f.ledger.WriteConsumers(f.ctx, f.group, node, ledger.ConsumerChanges{Put: put, Deleted: deleted})
	}
	first := &ledger.Consumer{Stream: "S", Name: "a", Owner: "token", Config: []byte("{}"), Position: 1 << 60}
	second := &ledger.Consumer{Stream: "S", Name: longestName, Config: []byte(`{"b":1}`)}
	ofOtherStream := &ledger.Consumer{Stream: "T", Name: "a", Config: []byte("{}")}
	f.requireNoError(writeConsumers("a", []*ledger.Consumer{second, first, ofOtherStream}))
	requireConsumers(f.group, "S", first, second)
	requireConsumers(f.acquireGroup("second").group, "S")

	second.Position, second.State = 7, []byte("state")
	f.requireNoError(writeConsumers("a", []*ledger.Consumer{second}, first, &ledger.Consumer{Stream: "S", Name: "absent"}))
	requireConsumers(f.group, "S", second)
	requireConsumers(f.group, "T", ofOtherStream)

	_, err := f.ledger.Acquire(f.ctx, f.group, ledger.AcquireRequest{Node: "b", PreviousOwner: "a"})
	f.requireNoError(err)
	f.requireFenced(writeConsumers("a", []*ledger.Consumer{first}, second))
	requireConsumers(f.group, "S", second)
}
