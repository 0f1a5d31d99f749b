// Package profiling sends a process's profiles to Pyroscope, labelled with the name of the running function.
//
//	stop, err := profiling.Start("http://pyroscope:4040", "billing", nil)
//	worker := functions.NewWorker(client, functions.Use(profiling.ByFunction))
package profiling

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"runtime/pprof"

	"github.com/grafana/pyroscope-go"

	"github.com/rondo/rondo/functions"
)

// Start sends this process's profiles to the Pyroscope URL server, with the given application name and tags, until stop
// is called. stop flushes the remaining profiles. A user name and password in the URL are sent as HTTP basic
// authentication. Start returns an error if server is not an http or https URL.
func Start(server, application string, tags map[string]string) (stop func() error, err error) {
	address, err := url.Parse(server)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the Pyroscope URL must be an http or https URL, such as http://pyroscope:4040")
	}
	config := pyroscope.Config{
		ApplicationName: application,
		Tags:            tags,
		Logger:          errorLogger{},
		BasicAuthUser:   address.User.Username(),
	}
	config.BasicAuthPassword, _ = address.User.Password()
	address.User = nil
	config.ServerAddress = address.String()
	profiler, err := pyroscope.Start(config)
	if err != nil {
		return nil, err
	}
	return func() error {
		profiler.Flush(true)
		return profiler.Stop()
	}, nil
}

// ByFunction is a [functions.Middleware] that sets the pprof label "function" on each handler's CPU samples. It works
// with any Go profiler.
func ByFunction(next functions.Handler) functions.Handler {
	return func(ctx context.Context, payload []byte) (result []byte, err error) {
		pprof.Do(ctx, pprof.Labels("function", functions.TaskInfo(ctx).Function), func(ctx context.Context) {
			result, err = next(ctx, payload)
		})
		return result, err
	}
}

// errorLogger logs the profiler's errors to slog. Without a logger, the profiler discards them.
type errorLogger struct{}

func (errorLogger) Infof(string, ...any)  {}
func (errorLogger) Debugf(string, ...any) {}
func (errorLogger) Errorf(format string, args ...any) {
	slog.Warn("cannot send profiles to Pyroscope", "error", fmt.Sprintf(format, args...))
}
