package executors

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

const (
	// maxConsumers limits the stored consumers of a group's task stream, and maxWaitingPulls the pulls of one of them.
	maxConsumers, maxWaitingPulls = 10_000, 10_000
	maxConsumerNameBytes          = 255
	maxConsumerConfigBytes        = 32 << 10
	// defaultInactiveThreshold is the time after which an unused consumer without a durable name is deleted.
	defaultInactiveThreshold = time.Minute
)

// consumer is a consumer of the task stream, as its subscribers see it. It is immutable.
type consumer struct {
	name string
	// owner is the token that has created it. isShared is set for the consumer that is named after its function, which
	// every subscriber of the function may use.
	owner    string
	isShared bool
	config   server.ConsumerConfig
	// endpoint has no subscribers.
	endpoint  model.Endpoint
	createdAt time.Time
}

// newConsumer validates config and returns its consumer. The filter selects the function and the part of its tasks.
func newConsumer(group, name, owner string, config server.ConsumerConfig) (*consumer, error) {
	c := &consumer{name: name, owner: owner, config: config, createdAt: time.Now().UTC()}
	filters := config.FilterSubjects
	if config.FilterSubject != "" {
		filters = append(slices.Clip(filters), config.FilterSubject)
	} else if len(filters) == 0 {
		c.config.FilterSubject = streams.FormatTaskSubject(group, model.DecodeSubjectName(name), streams.AnyPartition)
		filters = []string{c.config.FilterSubject}
	}
	var err error
	if c.endpoint, err = parseFilters(group, filters); err != nil {
		return nil, err
	}
	c.isShared = model.DecodeSubjectName(name) == c.endpoint.Function && !c.endpoint.IsBroadcast &&
		len(c.endpoint.Partitions) == 0
	for key, value := range config.Metadata {
		if !strings.HasPrefix(key, "_nats") {
			if c.endpoint.Labels == nil {
				c.endpoint.Labels = model.Labels{}
			}
			c.endpoint.Labels[key] = value
		}
	}
	if c.config.Name = name; config.Durable == "" && !c.isShared {
		c.config.InactiveThreshold = cmp.Or(config.InactiveThreshold, defaultInactiveThreshold)
	}
	if c.isPush() {
		c.config.MaxAckPending = cmp.Or(config.MaxAckPending, defaultPushWindow)
		err = c.validatePush()
	}
	return c, cmp.Or(err, c.validate())
}

func (c *consumer) validate() error {
	switch config := &c.config; {
	case len(c.name) > maxConsumerNameBytes && !c.isShared, strings.ContainsAny(c.name, " \t\r\n.*>/\\"):
		return model.Invalid.Errorf("the consumer name %.100q must have at most %d bytes, and no white space, "+
			"dot, *, > or slash", c.name, maxConsumerNameBytes)
	case config.AckPolicy != server.AckExplicit:
		return model.Invalid.Errorf("ack_policy is %s: it must be explicit, because each acknowledgement completes one task",
			config.AckPolicy)
	case config.HeadersOnly, config.PauseUntil != nil && !config.PauseUntil.IsZero(), len(config.PriorityGroups) > 0:
		return model.Invalid.Errorf("a consumer of %s cannot have headers_only, pause_until or priority_groups",
			streams.TaskStreamName)
	case min(config.AckWait, config.InactiveThreshold) < 0:
		return model.Invalid.Errorf("ack_wait or inactive_threshold is negative")
	}
	return model.ValidateCount("metadata entries", len(c.endpoint.Labels), model.MaxLabels)
}

// parseFilters returns the tasks that filters select: the broadcasts of one function, or some or all of its partitions.
func parseFilters(group string, filters []string) (endpoint model.Endpoint, err error) {
	endpoint.Executor = model.ExecutorJetStream
	for i, filter := range filters {
		rest, isInGroup := strings.CutPrefix(filter, "rondo."+group+".")
		verb, rest, _ := strings.Cut(rest, ".")
		encodedName, partitionText, _ := strings.Cut(rest, ".")
		function := model.DecodeSubjectName(encodedName)
		partition, partitionErr := strconv.Atoi(partitionText)
		switch isAlone := len(filters) == 1; {
		case !isInGroup || model.ValidateName("function", function) != nil || i > 0 && function != endpoint.Function:
			return endpoint, newFilterError(group, filter)
		case verb == "broadcast" && rest == encodedName && isAlone:
			endpoint.IsBroadcast = true
		case verb == "tasks" && (partitionText == "*" || partitionText == ">") && isAlone:
		case verb == "tasks" && partitionErr == nil && 0 <= partition && partition < model.MaxShards:
			endpoint.Partitions = append(endpoint.Partitions, partition)
		default:
			return endpoint, newFilterError(group, filter)
		}
		endpoint.Function = function
	}
	slices.Sort(endpoint.Partitions)
	endpoint.Partitions = slices.Compact(endpoint.Partitions)
	return endpoint, nil
}

func newFilterError(group, filter string) error {
	return model.Invalid.Errorf("the filter %.200q does not select tasks of one function: "+
		"use rondo.%s.broadcast.FUNCTION, rondo.%[2]s.tasks.FUNCTION.*, "+
		"or one or more of rondo.%[2]s.tasks.FUNCTION.PARTITION", filter, group)
}

// getDefaultLease returns the lease that applies if the function sets none, or 0.
func (c *consumer) getDefaultLease() time.Duration {
	if c.config.AckWait == 0 {
		return 0
	}
	return min(max(c.config.AckWait, time.Second), 24*time.Hour)
}

// describe returns the consumer in the format of JetStream, with the settings that are in force.
func (c *consumer) describe(binding model.Binding, usage consumerUsage) *server.ConsumerInfo {
	config := c.config
	config.AckWait = model.ComputeLease(cmp.Or(binding.Lease, c.getDefaultLease()), 0)
	config.MaxDeliver, config.BackOff, config.MaxWaiting = -1, nil, maxWaitingPulls
	config.MaxAckPending = cmp.Or(max(0, config.MaxAckPending), maxAttemptsInFlight)
	if c.isShared {
		config.Durable = c.name
	}
	return &server.ConsumerInfo{
		Stream: streams.TaskStreamName, Name: c.name, Created: c.createdAt, Config: &config, TimeStamp: time.Now().UTC(),
		NumAckPending: usage.inFlightCount, NumWaiting: usage.pullCount, PushBound: c.isPush() && usage.pullCount > 0,
	}
}
