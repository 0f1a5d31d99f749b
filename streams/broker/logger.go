package broker

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
)

// serverLogger sends the NATS server's warnings and errors to slog. It sends a fatal error to fatalErrors, which
// [Start] reads.
type serverLogger struct {
	*slog.Logger
	fatalErrors chan error
}

func (l *serverLogger) Noticef(string, ...any) {}
func (l *serverLogger) Debugf(string, ...any)  {}
func (l *serverLogger) Tracef(string, ...any)  {}

func (l *serverLogger) Warnf(format string, args ...any) { l.logMessage(slog.LevelWarn, format, args) }
func (l *serverLogger) Errorf(format string, args ...any) {
	l.logMessage(slog.LevelError, format, args)
}

// routineMessagePattern matches messages that the server logs every second while another node is unreachable or the
// cluster is forming. They are logged at debug level.
var routineMessagePattern = regexp.MustCompile(
	`connect to route|TLS route handshake|TLS handshake timeout|Waiting for routing|meta leader|Metalayer`,
)

func (l *serverLogger) logMessage(level slog.Level, format string, args []any) {
	text := "NATS: " + fmt.Sprintf(format, args...)
	if routineMessagePattern.MatchString(text) {
		level = slog.LevelDebug
	}
	l.Log(context.Background(), level, text)
}

func (l *serverLogger) Fatalf(format string, args ...any) {
	select {
	case l.fatalErrors <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
