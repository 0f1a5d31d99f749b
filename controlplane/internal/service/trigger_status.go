package service

import (
	"sync"

	"github.com/rondo/rondo/internal/api"
)

// TriggerMonitor supplies a part of the status of triggers.
type TriggerMonitor interface {
	// FillTriggerStatus sets the fields of status that the monitor knows for the trigger with name. It must not block,
	// and must be safe for concurrent use.
	FillTriggerStatus(name string, status *api.TriggerStatus)
}

// TriggerMonitors combines the monitors of a group. The zero value has none.
type TriggerMonitors struct {
	mutex    sync.RWMutex
	monitors []TriggerMonitor
}

// Add adds monitor.
func (m *TriggerMonitors) Add(monitor TriggerMonitor) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.monitors = append(m.monitors, monitor)
}

func (m *TriggerMonitors) getStatus(name string) (status api.TriggerStatus) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	for _, monitor := range m.monitors {
		monitor.FillTriggerStatus(name, &status)
	}
	return status
}
