package triggers

import (
	"context"
	"log/slog"
	"sync"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams/connections"
)

// maxFullPages limits the full-size pages that all readers of a group hold, from the pull until the commit. It bounds
// their memory, and leaves capacity in each commit cycle for the group's other commands.
const maxFullPages = 6

// StreamIngester stores the messages of outside streams together with the positions of their triggers.
type StreamIngester interface {
	GetStreamPosition(ctx context.Context, trigger string) (model.StreamPosition, error)
	SetStreamPosition(ctx context.Context, trigger string, position model.StreamPosition) error
	// IngestStreamPage blocks while the group is overloaded. It calls done once, after the commit or with an error. A
	// page fails unless its After is covered by the stored position.
	IngestStreamPage(page model.StreamPage, done func(error))
}

// ConsumerStore is the part of [ledger.Ledger] that records which consumers a group has created.
type ConsumerStore interface {
	ListConsumers(ctx context.Context, g ledger.Group, stream string) ([]*ledger.Consumer, error)
	WriteConsumers(ctx context.Context, g ledger.Group, node string, changes ledger.ConsumerChanges) error
}

// OutsideConfig connects [OutsideReaders] to a group that Node owns.
type OutsideConfig struct {
	Group        ledger.Group
	Node         string
	Store        ConsumerStore
	Ingester     StreamIngester
	Connections  *connections.Pool
	ListTriggers func() []model.MessageTrigger
	// CheckAdmission returns the reason for which no message may be read now, or nil.
	CheckAdmission func() error
	Logger         *slog.Logger
}

// OutsideReaders keeps one reader running for each trigger of a group that has a stream. The zero value is idle until
// Start is called.
type OutsideReaders struct {
	config OutsideConfig
	// pageSlots holds one element for each full-size page.
	pageSlots chan struct{}
	running   sync.WaitGroup

	mutex   sync.Mutex
	readers map[string]*outsideReader // by trigger name; nil before Start and after Cancel
}

// Start starts the readers, and removes the consumers of triggers that were deleted under an earlier owner.
func (o *OutsideReaders) Start(ctx context.Context, config OutsideConfig) error {
	o.config, o.pageSlots = config, make(chan struct{}, maxFullPages)
	registrations, err := loadRegistrations(ctx, &o.config)
	if err != nil {
		return err
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.readers = map[string]*outsideReader{}
	triggers := o.listReadSettings()
	for _, stored := range registrations {
		o.startReader(stored, triggers[stored.Trigger])
	}
	o.reconcileReaders(triggers)
	return nil
}

// Reconcile applies the current definitions of the triggers. It does not block on I/O.
func (o *OutsideReaders) Reconcile() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.readers != nil {
		o.reconcileReaders(o.listReadSettings())
	}
}

func (o *OutsideReaders) listReadSettings() map[string]readSettings {
	triggers := map[string]readSettings{}
	for _, t := range o.config.ListTriggers() {
		if t.Stream != "" {
			triggers[t.Name] = readSettings{streamLocation{t.Connection, t.Stream}, t.Subject, t.Start, *t.Paused}
		}
	}
	return triggers
}

func (o *OutsideReaders) reconcileReaders(triggers map[string]readSettings) {
	for name, reader := range o.readers {
		if reader.settings != triggers[name] {
			o.startReader(reader.registration, triggers[name])
		}
	}
	for name, settings := range triggers {
		if o.readers[name] == nil {
			o.startReader(newRegistration(&o.config, name), settings)
		}
	}
}

// startReader replaces the reader of a trigger. The new one starts when the old one has returned, so that only one
// uses the registration at a time. With zero settings, it only removes the trigger's consumers.
func (o *OutsideReaders) startReader(registration *registration, settings readSettings) {
	name := registration.Trigger
	ctx, cancel := context.WithCancel(context.Background())
	reader := &outsideReader{
		config: &o.config, pageSlots: o.pageSlots, trigger: name, settings: settings, registration: registration,
		status: &readerStatus{logger: o.config.Logger.With("trigger", name)}, cancel: cancel, done: make(chan struct{}),
	}
	previous := o.readers[name]
	if o.readers[name] = reader; previous != nil {
		previous.cancel()
		if previous.settings.streamLocation == settings.streamLocation {
			reader.status = previous.status
		}
	}
	o.running.Go(func() {
		defer close(reader.done)
		defer cancel()
		if previous != nil {
			<-previous.done
		}
		reader.runUntilDone(ctx)
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if o.readers[name] == reader {
			delete(o.readers, name)
		}
	})
}

// FillTriggerStatus sets status.Stream if the trigger name has a stream.
func (o *OutsideReaders) FillTriggerStatus(name string, status *api.TriggerStatus) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if reader := o.readers[name]; reader != nil && !reader.settings.isDeleted() {
		status.Stream = new(reader.status.getSnapshot())
	}
}

// Cancel makes the readers stop reading. They still acknowledge the pages that are being committed.
func (o *OutsideReaders) Cancel() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, reader := range o.readers {
		reader.cancel()
	}
	o.readers = nil
}

// Wait returns once the cancelled readers have stopped, which requires the results of their commits.
func (o *OutsideReaders) Wait() { o.running.Wait() }
