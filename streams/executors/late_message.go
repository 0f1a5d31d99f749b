package executors

// A message whose attempt has expired may still be in a subscriber's buffer, ahead of newer ones. Unless its answer
// counts as activity, those expire too, and the subscriber never reaches a current message again.

// attemptKey identifies an attempt in a subscriber's message: by deliveryID in an acknowledgement, and otherwise by
// taskID and number.
type attemptKey struct{ deliveryID, taskID, number int64 }

// unansweredMessage is the message of an attempt that has ended without an answer from its subscriber.
type unansweredMessage struct {
	endpointID string
	bufferKey  inboxKey
	isAnswered bool
}

// unansweredIndex holds the most recent unanswered messages. A full current map replaces previous, which bounds both.
type unansweredIndex struct {
	current, previous map[attemptKey]*unansweredMessage
}

// addAttempt records the delivered attempt a, which is about to end.
func (index *unansweredIndex) addAttempt(a *attempt) {
	if index.current == nil || len(index.current) >= 2*maxAttemptsInFlight {
		index.current, index.previous = map[attemptKey]*unansweredMessage{}, index.current
	}
	message := &unansweredMessage{endpointID: a.endpoint.id, bufferKey: a.buffer.key}
	index.current[attemptKey{taskID: a.task.Id, number: a.task.Attempt}] = message
	if a.deliveryID != 0 {
		index.current[attemptKey{deliveryID: a.deliveryID}] = message
	}
}

// recordLateMessage handles a message of token about the ended attempt with key. Only the first answer restarts
// timeouts, so a handler that never ends cannot keep the attempts behind it from timing out.
func (l *loop) recordLateMessage(token string, key attemptKey, isAnswer bool) {
	message := l.unanswered.current[key]
	if message == nil {
		message = l.unanswered.previous[key]
	}
	if message == nil || message.isAnswered || message.bufferKey.token != token {
		return
	}
	message.isAnswered = isAnswer
	if e := l.endpoints[message.endpointID]; e != nil && e.destination != nil {
		if buffer := e.destination.findBuffer(message.bufferKey); buffer != nil {
			buffer.recordLateActivity(l.uptime, isAnswer)
		}
	}
}
