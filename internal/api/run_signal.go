package api

import "time"

// UnreadSignal is a signal that a run has stored for a step that has not started.
type UnreadSignal struct {
	Name         string    `json:"name"`
	PayloadBytes int       `json:"payloadBytes"`
	ReceivedAt   time.Time `json:"receivedAt"`
}

// RunSignalReceipt acknowledges that a signal to a run is on disk.
type RunSignalReceipt struct {
	RunID     string `json:"runId"`
	Duplicate bool   `json:"duplicate" doc:"True if the run had already received a signal with this name and dedupId."`
}
