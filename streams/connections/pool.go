// Package connections keeps a group's connections to NATS deployments outside Rondo. It is not meant for applications.
package connections

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/rondo/rondo/internal/model"
)

// ErrNotDefined is the error for a name that no connection of the group has.
var ErrNotDefined = errors.New("not defined; an admin must define it")

var errPoolClosed = errors.New("the group is stopping on this node")

// Pool opens each connection of one group on first use, and shares it. It is safe for concurrent use.
type Pool struct {
	group           string
	logger          *slog.Logger
	listDefinitions func() []model.Connection

	mutex      sync.Mutex
	connectors map[string]*connector // by name; nil once the pool is closed
	running    sync.WaitGroup
}

// NewPool returns a pool for the connections that listDefinitions returns at any time.
func NewPool(group string, logger *slog.Logger, listDefinitions func() []model.Connection) *Pool {
	return &Pool{group: group, logger: logger, listDefinitions: listDefinitions, connectors: map[string]*connector{}}
}

// GetSession returns the current session of the connection name. It waits only for the first attempt to connect. While
// the connection is down, it returns the cause, without secrets, and the pool keeps reconnecting.
func (p *Pool) GetSession(ctx context.Context, name string) (*Session, error) {
	c, err := p.getConnector(name)
	if err != nil {
		return nil, err
	}
	return c.getSession(ctx)
}

func (p *Pool) getConnector(name string) (*connector, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.connectors == nil {
		return nil, errPoolClosed
	}
	definitions := p.listDefinitions()
	index := slices.IndexFunc(definitions, func(d model.Connection) bool { return d.Name == name })
	if index < 0 {
		return nil, fmt.Errorf("the connection %q is %w", name, ErrNotDefined)
	}
	if c := p.connectors[name]; c != nil {
		if c.definition == definitions[index] {
			return c, nil
		}
		c.stop()
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &connector{
		definition: definitions[index], clientName: "rondo-" + p.group, logger: p.logger.With("connection", name),
		stop: stop, attempted: make(chan struct{}),
	}
	p.connectors[name] = c
	p.running.Go(func() { c.maintainConnection(ctx) })
	return c, nil
}

// CloseOutdated closes the connections whose definitions have changed or been deleted. It does not block on I/O.
func (p *Pool) CloseOutdated() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for name, c := range p.connectors {
		if !slices.Contains(p.listDefinitions(), c.definition) {
			c.stop()
			delete(p.connectors, name)
		}
	}
}

// Close closes every connection, and returns once they are closed.
func (p *Pool) Close() {
	p.mutex.Lock()
	for _, c := range p.connectors {
		c.stop()
	}
	p.connectors = nil
	p.mutex.Unlock()
	p.running.Wait()
}
