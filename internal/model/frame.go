package model

// Frame identifies one request with submissions from an SDK client. The client resends the request unchanged until it
// receives the reply.
type Frame struct {
	// Client is empty for a submit that is never resent.
	Client   string
	Sequence int64
	// AckedSequence is the highest sequence up to which the client will never resend a frame.
	AckedSequence int64
}

// CheckOrder reports whether f is the next frame of a client whose frames must be applied in order, given the sequence
// of the last one that was applied. It returns an [Unavailable] error if an earlier frame is missing.
func (f Frame) CheckOrder(appliedSequence int64) (isNext bool, err error) {
	nextSequence := max(appliedSequence, f.AckedSequence) + 1
	if f.Sequence > nextSequence {
		return false, Unavailable.Errorf("frame %d has arrived before frame %d", f.Sequence, nextSequence)
	}
	return f.Sequence == nextSequence, nil
}

// Client is the stored deduplication state of one SDK client: the replies that it may not have received.
type Client struct {
	ID            string
	LastSeenAt    Time
	AckedSequence int64
	Replies       []FrameReply
}

// FrameReply is the stored reply to the frame whose sequence is Frame.
type FrameReply struct {
	Frame    int64
	Receipts []Receipt
}
