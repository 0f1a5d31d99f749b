package executors

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

// minDiscoveryInterval is the least time between two listings of the group's subscriptions.
const minDiscoveryInterval = 200 * time.Millisecond

// requestExecutor is the executor nats. It finds the subscribers of each function, and keeps their [requestTarget].
type requestExecutor struct {
	loop    *loop
	targets map[targetKey]*requestTarget
	// nextDiscoveryAt is an uptime.
	nextDiscoveryAt time.Duration
	isDiscovering   bool
	headerLines     []byte
}

// targetKey identifies the subscribers that one request can reach: those of one token, for one or for any partition.
type targetKey struct {
	function, token string
	partition       int
}

func newRequestExecutor(l *loop) *requestExecutor {
	return &requestExecutor{loop: l, targets: map[targetKey]*requestTarget{}}
}

func (x *requestExecutor) handleReply(token string, msg *nats.Msg) {
	if a := x.loop.findAttempt(token, msg.Subject); a != nil {
		a.completeWithResponse(msg)
	} else {
		x.loop.recordLateMessage(token, parseAttemptSubject(msg.Subject), true)
		x.loop.confirmUnknown(msg)
	}
}

// stopRenewingLeases is called when a request or a reply may have been lost, which its attempt would wait for forever.
func (x *requestExecutor) stopRenewingLeases() {
	for _, target := range x.targets {
		target.stopRenewingLeases()
	}
}

func (x *requestExecutor) runTick() {
	for _, target := range x.targets {
		target.renewLeases()
	}
	l := x.loop
	if x.isDiscovering || l.uptime < x.nextDiscoveryAt {
		return
	}
	x.isDiscovering = true
	l.runInBackground(func(ctx context.Context) func() {
		startedAt, bindings := time.Now(), l.config.Engine.GetBindings()
		subscribers, err := discoverSubscribers(ctx, l.config, bindings)
		// The listing visits every subscription of the group, so a large group is listed less often.
		interval := min(max(minDiscoveryInterval, 20*time.Since(startedAt)), 2*time.Second)
		return func() {
			if x.isDiscovering, x.nextDiscoveryAt = false, l.uptime+interval-tickInterval; err == nil {
				x.updateTargets(bindings, subscribers)
			}
		}
	})
}

func (x *requestExecutor) updateTargets(
	bindings map[string]model.Binding,
	subscribers map[targetKey][]broker.Subscription,
) {
	// Subscribers of one queue group share their requests even if their partitions differ.
	hasLostSubscriber := map[targetKey]bool{}
	for key, target := range x.targets {
		if !target.isSubsetOf(subscribers[key]) {
			hasLostSubscriber[targetKey{function: key.function, token: key.token}] = true
		}
	}
	for key, target := range x.targets {
		if hasLostSubscriber[targetKey{function: key.function, token: key.token}] {
			target.stopRenewingLeases()
		}
		if len(subscribers[key]) == 0 {
			target.endpoint.setDestination(nil)
			delete(x.targets, key)
		}
	}
	for key, subscriptions := range subscribers {
		if x.targets[key] == nil {
			x.targets[key] = newRequestTarget(x, key)
		}
		x.targets[key].setSubscriptions(bindings[key.function], subscriptions)
	}
}

// discoverSubscribers returns the subscriptions that may answer the requests of each function with the executor nats.
func discoverSubscribers(
	ctx context.Context, config *Config, bindings map[string]model.Binding,
) (map[targetKey][]broker.Subscription, error) {
	listSubscriptions := sync.OnceValues(func() ([]broker.Subscription, error) {
		return config.Broker.ListSubscriptions(ctx, config.Group)
	})
	subscribers := map[targetKey][]broker.Subscription{}
	for function, binding := range bindings {
		if binding.Executor != model.ExecutorNATS {
			continue
		}
		subscriptions, err := listSubscriptions()
		if err != nil {
			return nil, err
		}
		prefix := strings.TrimSuffix(streams.FormatInvokeSubject(config.Group, function, streams.AnyPartition), "*")
		for _, subscription := range subscriptions {
			partition, matches := matchSubscription(subscription, prefix, binding.Subject)
			if !matches {
				continue
			}
			if _, err := config.Engine.AuthorizeSubscriber(ctx, subscription.Token, function); err == nil {
				key := targetKey{function, subscription.Token, partition}
				subscribers[key] = append(subscribers[key], subscription)
			}
		}
	}
	return subscribers, nil
}

// matchSubscription reports whether subscription answers the requests on subject or, if that is empty, on invokePrefix
// followed by a partition. It returns the partition that the subscription pins, or [streams.AnyPartition].
func matchSubscription(subscription broker.Subscription, invokePrefix, subject string) (partition int, matches bool) {
	filter := subscription.Subject
	// Outside a queue group, a broad wildcard is a monitor such as `nats sub '>'`, which does not reply.
	if subscription.Queue == "" && strings.HasSuffix(filter, ">") && filter != invokePrefix+">" {
		return 0, false
	}
	if subject != "" {
		return streams.AnyPartition, server.SubjectMatchesFilter(subject, filter)
	}
	_, lastToken, _ := strings.CutLast(filter, ".")
	if partition, err := strconv.Atoi(lastToken); err == nil && partition >= 0 {
		return partition, server.SubjectMatchesFilter(invokePrefix+strconv.Itoa(partition), filter)
	}
	return streams.AnyPartition, server.SubjectMatchesFilter(invokePrefix+"0", filter)
}
