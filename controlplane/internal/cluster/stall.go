package cluster

import (
	"maps"
	"time"
)

const (
	// stallTimeout is how long a node may fail to acquire a group, or to complete its cycles, before the group is stalled.
	stallTimeout = 15 * time.Second
	// stallHoldDown is how long a node still reports a stalled group after giving it up. It is assigned no group in that
	// time, unless no other node is healthy.
	stallHoldDown = 5 * time.Minute
)

// pastStall is the stall of a group that the node has given up.
type pastStall struct {
	cause   string
	endedAt time.Time
}

// describeStall returns the cause for which g is stalled, or an empty string. The caller holds [groupSet.mu].
func (g *localGroup) describeStall() string {
	since, err := g.failingSince, g.lastErr
	if g.running != nil {
		progress := g.running.GetProgress()
		since, err = progress.PendingSince, progress.LastErr
	}
	switch {
	case since.IsZero() || time.Since(since) < stallTimeout:
		return ""
	case err == nil:
		return "a commit cycle has not finished within " + stallTimeout.String()
	}
	return err.Error()
}

// rememberStall records the stall of g, if any, before the node gives g up. The caller holds mu.
func (s *groupSet) rememberStall(g *localGroup) {
	cause := g.describeStall()
	if cause == "" {
		return
	}
	if _, isKnown := s.pastStalls[g.stored.Name]; !isKnown {
		s.logger.Error("the node gives up a stalled group", "group", g.stored.Name, "error", cause)
	}
	s.pastStalls[g.stored.Name] = pastStall{cause, time.Now()}
}

// listStalls returns the cause of each current or recent stall of a group in view, by the name of the group.
func (s *groupSet) listStalls(view *View) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.pastStalls, func(name string, stall pastStall) bool {
		return time.Since(stall.endedAt) >= stallHoldDown || view.FindGroup(name) == nil
	})
	causesByGroup := map[string]string{}
	for name, stall := range s.pastStalls {
		causesByGroup[name] = stall.cause
	}
	for name, g := range s.byName {
		if cause := g.describeStall(); cause != "" {
			causesByGroup[name] = cause
		}
	}
	return causesByGroup
}

// isUnableToCommit reports whether a running group is stalled, and no group has committed within stallTimeout. If
// another group commits, the fault is specific to the stalled one, and must not take the node out of service.
func (s *groupSet) isUnableToCommit() (hasStalledGroup bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.byName {
		if g.running == nil {
			continue
		}
		if time.Since(g.running.GetProgress().LastCommitAt) < stallTimeout {
			return false
		}
		hasStalledGroup = hasStalledGroup || g.describeStall() != ""
	}
	return hasStalledGroup
}
