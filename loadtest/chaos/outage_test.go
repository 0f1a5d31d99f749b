package chaos

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMeasureOutages(t *testing.T) {
	t.Parallel()
	toTime := func(second int) time.Time { return time.Unix(int64(second), 0) }
	newFault := func(start, end int, target *node) FaultReport {
		return FaultReport{startedAt: toTime(start), endedAt: toTime(end), targetNode: target}
	}
	type measurement struct {
		outageSeconds float64
		overlaps      bool
	}
	// Each route has an acknowledgement in every second up to 50, except in the gaps of node 1.
	gaps := map[probeRoute][2]int{{1, "http"}: {11, 17}, {1, "nats"}: {31, 39}}
	meter := outageMeter{stoppedAt: toTime(60)}
	for second := 1; second <= 50; second++ {
		for _, route := range listProbeRoutes(2) {
			if gap := gaps[route]; second < gap[0] || second > gap[1] {
				meter.acknowledgements = append(meter.acknowledgements, acknowledgement{route, toTime(second)})
			}
		}
	}
	node0, last := &node{index: 0}, newFault(45, 46, nil)
	for name, test := range map[string]struct {
		first, second FaultReport
		expected      measurement
	}{
		"the target's acknowledgements are ignored":  {newFault(10, 20, node0), newFault(25, 26, nil), measurement{8, false}},
		"without a target all nodes count":           {newFault(10, 20, nil), newFault(25, 26, nil), measurement{1, false}},
		"an outage counts from the fault's start":    {newFault(15, 20, node0), newFault(25, 26, nil), measurement{3, false}},
		"an outage before the next fault counts":     {newFault(10, 20, node0), last, measurement{10, false}},
		"the next fault's outage does not count":     {newFault(20, 22, node0), newFault(30, 35, node0), measurement{1, false}},
		"a fault during the outage overlaps":         {newFault(10, 11, node0), newFault(14, 15, nil), measurement{8, true}},
		"a fault during the fault overlaps":          {newFault(2, 5, node0), newFault(3, 4, nil), measurement{1, true}},
		"an outage without a recovery lasts to exit": {newFault(48, 52, nil), newFault(70, 71, nil), measurement{10, false}},
	} {
		faults := []FaultReport{test.second, test.first}
		meter.measureOutages(faults)
		assert.Equal(t, test.expected, measurement{faults[0].OutageSeconds, faults[0].Overlaps}, name)
	}
}
