package triggers

import (
	"log/slog"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/api"
)

// discardLogInterval is the minimum time between two warnings about discarded messages.
const discardLogInterval = time.Minute

// readerStatus is what a reader shows to users. It logs each change that they should know about.
type readerStatus struct {
	logger *slog.Logger

	mutex  sync.Mutex
	values api.StreamStatus
	// denial is the reason for which the group admits no messages. It is shown while values has no error.
	denial          string
	deniedAt        time.Time
	hasPosition     bool
	discardLoggedAt time.Time
}

func (s *readerStatus) getSnapshot() api.StreamStatus {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	values := s.values
	if values.Error == "" && s.denial != "" {
		values.Error, values.ErrorSince = s.denial, s.deniedAt
	}
	return values
}

func (s *readerStatus) setConnected(isConnected bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.values.Connected = isConnected
}

func (s *readerStatus) setLag(lag uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.values.Lag = lag
}

func (s *readerStatus) setDenial(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err == nil {
		s.denial = ""
	} else if s.denial != err.Error() {
		s.denial, s.deniedAt = err.Error(), time.Now()
	}
}

// recordPosition shows a committed cursor.
func (s *readerStatus) recordPosition(cursor streamCursor) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.hasPosition && cursor.Discarded > s.values.Discarded && time.Since(s.discardLoggedAt) > discardLogInterval {
		s.discardLoggedAt = time.Now()
		s.logger.Warn("an outside stream discarded messages before a trigger read them; raise the stream's limits",
			"stream", cursor.source.Stream, "total", cursor.Discarded)
	}
	s.values.Position, s.values.Discarded, s.hasPosition = cursor.sequence, cursor.Discarded, true
}

// recordNotice shows text until the next notice. It ignores "".
func (s *readerStatus) recordNotice(text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if text != "" && text != s.values.Notice {
		s.values.Notice = text
		s.logger.Warn("a trigger on an outside stream has a notice", "notice", text)
	}
}

// recordError shows text until clearError is called. isFirst is true if no error was shown.
func (s *readerStatus) recordError(text string) (isFirst bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if isFirst = s.values.Error == ""; isFirst {
		s.values.ErrorSince = time.Now()
		s.logger.Warn("a trigger cannot use its outside stream; retrying", "error", text)
	}
	s.values.Error = text
	return isFirst
}

func (s *readerStatus) clearError() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.values.Error, s.values.ErrorSince = "", time.Time{}
}
