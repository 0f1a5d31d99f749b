package controlplane

import (
	"context"
	"fmt"

	"github.com/rondo/rondo/controlplane/internal/driver"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/streams/connections"
	"github.com/rondo/rondo/streams/triggers"
)

// startOutsideReaders starts reading the outside streams of the triggers of the group stored. A paused node reads none,
// because its acknowledgements would remove messages that the live ledger has not stored.
func (g *groupRuntime) startOutsideReaders(
	ctx context.Context, stored ledger.Group, nodeName string,
	groupDriver *driver.Driver, serviceGroup *service.Group, pool *connections.Pool,
) error {
	if g.node.config.Paused {
		return nil
	}
	serviceGroup.TriggerMonitors.Add(&g.outsideReaders)
	g.cleanup.pushCleanup(g.outsideReaders.Cancel)
	return g.outsideReaders.Start(ctx, triggers.OutsideConfig{
		Group: stored, Node: nodeName, Store: g.node.store, Ingester: serviceGroup.Messages, Connections: pool,
		ListTriggers: func() []model.MessageTrigger { return groupDriver.Catalog().Triggers }, Logger: g.logger,
		CheckAdmission: func() error {
			if groupDriver.Catalog().Disabled {
				return fmt.Errorf("the group is disabled; an admin enables it with `rondo group enable %s`", stored.Name)
			} else if level := g.node.store.GetDiskLevel(); level != dialect.DiskOK {
				return fmt.Errorf("the ledger's disk is nearly full (level %s); free disk space or shorten --retention", level)
			}
			return serviceGroup.CheckCapacity()
		},
	})
}
