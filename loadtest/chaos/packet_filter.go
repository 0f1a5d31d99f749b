package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rondo/rondo/loadtest/chaos/internal/testnet"
)

const (
	// firstPacketTimeout is how long a filter may match no packet before it is replaced.
	firstPacketTimeout = 3 * time.Second
	// resetDuration is how long connections are reset at the end of a dropReplies fault.
	resetDuration = 500 * time.Millisecond
)

// packetLink is the set of connections that a rule matches. The rule's Action is ignored.
type packetLink testnet.Rule

func (l packetLink) injectFault(ctx context.Context, kind networkFault, f *fault) error {
	var rule testnet.Rule
	buildRules := func() []testnet.Rule {
		if rule = testnet.Rule(l); f.affectsHalf {
			rule.ClientPortMask = 2 << rand.IntN(8) // Linux prefers even client ports, so bit 0 is not random
		}
		switch kind {
		case closeConnection:
			rule.Action = testnet.Reset
		case delayTraffic:
			rule.Action = testnet.Drop // TCP retransmits the data when the fault ends
		case dropReplies:
			rule.Action, rule.MatchesReplies = testnet.DropData, true
			return []testnet.Rule{rule}
		}
		return rule.MatchBothDirections()
	}
	filter, err := f.holdFilter(ctx, buildRules)
	if err != nil {
		return err
	}
	if kind != dropReplies {
		return filter.Remove(ctx)
	}
	rule.Action = testnet.Reset
	resetFilter, err := f.namespaces.network.AddFilter(ctx, rule.MatchBothDirections()...)
	if err != nil {
		return err
	}
	sleepContext(ctx, resetDuration)
	return errors.Join(filter.Remove(ctx), resetFilter.Remove(ctx))
}

// addEffectiveFilter adds a filter with the result of buildRules, and returns it when it has matched a packet. It
// replaces a filter that matches none, because a concurrent fault may have closed the connections that it selects.
func (f *fault) addEffectiveFilter(
	ctx context.Context, buildRules func() []testnet.Rule,
) (filter *testnet.Filter, err error) {
	err = retryUntilTimeout(ctx, func(ctx context.Context) error {
		rules := buildRules()
		if filter, err = f.namespaces.network.AddFilter(ctx, rules...); err != nil {
			return err
		}
		for deadline := time.Now().Add(firstPacketTimeout); time.Now().Before(deadline); {
			if f.report.Packets, err = filter.CountPackets(ctx); err != nil || f.report.Packets > 0 {
				return err
			}
			sleepContext(ctx, 100*time.Millisecond)
		}
		return errors.Join(fmt.Errorf("the fault had no effect: no packet matched %+v", rules), filter.Remove(ctx))
	})
	return filter, err
}

// holdFilter calls addEffectiveFilter and waits for the duration of f. The filter is still in force when it returns.
func (f *fault) holdFilter(ctx context.Context, buildRules func() []testnet.Rule) (*testnet.Filter, error) {
	filter, err := f.addEffectiveFilter(ctx, buildRules)
	if err != nil {
		return nil, err
	}
	sleepContext(ctx, f.duration)
	f.report.Packets, err = filter.CountPackets(ctx)
	return filter, err
}

// applyRules keeps rules in force for the duration of f.
func (f *fault) applyRules(ctx context.Context, rules ...testnet.Rule) error {
	filter, err := f.holdFilter(ctx, func() []testnet.Rule { return rules })
	if err != nil {
		return err
	}
	return filter.Remove(ctx)
}
