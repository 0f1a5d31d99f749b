package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/rondo/rondo/cmd/rondo/internal/demo"
	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions/profiling"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newServeCommand(g *globalOptions) *cobra.Command {
	var config controlplane.Config
	var withDemo bool
	var ledgerURL, pyroscopeURL string
	retention := model.Duration(controlplane.DefaultRetention)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a node (the Rondo server)",
		Long: `Run a node: the Rondo server, with its HTTP API, web console and NATS broker.
On first start, it creates the data directory, the default group and an admin token.

Each flag has an environment variable: for example, --tls-cert is RONDO_TLS_CERT. --json also formats the log as JSON.`,
		Example: "  rondo serve --demo\n  rondo serve --data /var/lib/rondo\n" +
			"  rondo serve --ledger postgres://rondo@db/rondo --http :7420 --nats :7422 --cluster :7421 \\\n" +
			"    --advertise node1.internal --tls-cert node1.crt --tls-key node1.key",
		Args: acceptArgsUpTo(0),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := setFlagsFromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			hasTLS := config.TLSCert != ""
			return cmp.Or(
				rejectFlagsIf(hasTLS, cmd, "with --tls-cert", "allow-plaintext", "console-host"),
				rejectFlagsIf(!hasTLS, cmd, "without --tls-cert", "tls-ca"),
			)
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			config.Retention, config.Logger = time.Duration(retention), g.newLogger()
			slog.SetDefault(config.Logger)

			if err := preventZeroDefaults(&config); err != nil {
				return err
			}
			if ledgerURL != "" {
				if config.Ledger, err = openLedger(cmd.Context(), ledgerURL); err != nil {
					return err
				}
			}
			if config.Paused {
				config.Logger.Warn("the node is paused: no task or job starts until it is restarted without --paused")
			}
			node, err := controlplane.Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, node.Close()) }()
			if pyroscopeURL != "" {
				stop, profilingErr := profiling.Start(pyroscopeURL, "rondo", map[string]string{"node": node.Name()})
				if profilingErr != nil {
					return profilingErr
				}
				defer func() { err = errors.Join(err, stop()) }()
			}
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			go func() {
				select {
				case <-node.Failed(): // node.Close returns the cause of the failure
					stop()
				case <-ctx.Done():
				}
			}()
			if withDemo {
				return serveDemo(ctx, g, node, &config)
			}
			suggestions := []string{"worker --function echo -- cat", `submit echo '{"hello": "world"}' --wait`}
			printStartupBanner(cmd.Context(), g, node, &config, suggestions, term.IsTerminal(int(os.Stdout.Fd())))
			<-ctx.Done()
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Data, "data", "",
		"the `directory` for the admin token and the SQLite ledger (default ~/.rondo)")
	flags.StringVar(&config.HTTP, "http", api.DefaultHTTPAddress, "the listen `address` of the HTTP API and the console")
	flags.StringVar(&config.NATS, "nats", api.DefaultNATSAddress, "the listen `address` of the NATS broker")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "a PEM `file` with the TLS certificate for HTTP and NATS")
	flags.StringVar(&config.TLSKey, "tls-key", "", "a PEM `file` with the private key for --tls-cert")
	flags.StringVar(&config.TLSCA, "tls-ca", "", "a PEM `file` with the CA certificate that verifies other nodes")
	flags.BoolVar(&config.AllowPlaintext, "allow-plaintext", false,
		"allow listening on non-loopback addresses without TLS")
	flags.StringSliceVar(&config.ConsoleHosts, "console-host", nil,
		"an additional `host` name, such as a proxy's, accepted by the console without TLS")
	flags.StringVar(&pyroscopeURL, "pyroscope", "", "send profiles to the Pyroscope server at this `URL`")
	flags.TextVar(&g.logLevel, "log-level", slog.LevelInfo, "the minimum log `level`: debug, info, warn or error")
	flags.StringVar(&ledgerURL, "ledger", "", "the ledger `URL`: "+ledgerURLFormats+" (default: SQLite in --data)")
	flags.StringVar(&config.Cluster, "cluster", "",
		"join the ledger's other nodes in a cluster, and listen for them on this `address`")
	flags.StringVar(&config.Advertise, "advertise", "",
		"the `host` that clients and other nodes use to connect to this node")
	flags.StringVar(&config.PublicURL, "public-url", "",
		"the `URL` to which the services of functions report (default: the advertised HTTP address)")
	config.Drain = controlplane.DefaultDrain
	flags.Var(durationFlag{(*model.Duration)(&config.Drain)}, "drain",
		"the time that open requests to the URLs of functions may continue after the node receives SIGTERM")
	flags.StringVar(&config.Name, "name", "", "the `name` of this node (default: generated on first start)")
	flags.BoolVar(&config.Paused, "paused", false, "do not start tasks or fire jobs, so that the ledger can be inspected")
	flags.IntVar(&config.MaxPayload, "max-payload", model.DefaultMaxPayloadBytes,
		"the maximum size of a payload, result or checkpoint, in `bytes`")
	flags.Var(durationFlag{&retention}, "retention", "the retention period of succeeded, cancelled and expired tasks")
	flags.BoolVar(&withDemo, "demo", false, "run sample functions, jobs, workflows and workers, and submit sample tasks")
	return cmd
}

// preventZeroDefaults handles the flags that were set to 0, which [controlplane.Start] would replace with its default.
func preventZeroDefaults(config *controlplane.Config) error {
	switch {
	case config.Retention == 0:
		return errors.New("--retention is 0: it must be at least 1s")
	case config.MaxPayload == 0:
		return errors.New("--max-payload is 0: it must be at least 1")
	}
	config.Drain = cmp.Or(config.Drain, time.Nanosecond)
	return nil
}

// setFlagsFromEnvironment sets each flag that is not on the command line from its RONDO_* environment variable, if that
// variable is not empty.
func setFlagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		variable := "RONDO_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !f.Changed && err == nil {
			if setErr := f.Value.Set(value); setErr != nil {
				err = fmt.Errorf("%s: %w", variable, setErr)
			}
		}
	})
	return err
}

func serveDemo(ctx context.Context, g *globalOptions, node *controlplane.Node, config *controlplane.Config) error {
	client, err := node.Client(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	target := api.Target{URL: node.URL(), Token: node.Token(), Group: model.DefaultGroup, TLS: node.ClientTLS()}
	return demo.Run(ctx, client, target, func() { printStartupBanner(ctx, g, node, config, demo.Suggestions, true) })
}

// printStartupBanner prints the node's addresses and the suggested commands. If withSignInLink is true, it includes an
// admin sign-in link, which is a credential and must not be written to a log.
func printStartupBanner(
	ctx context.Context, g *globalOptions, node *controlplane.Node, config *controlplane.Config,
	suggestions []string, withSignInLink bool,
) {
	tokenFile, _ := filepath.Abs(node.TokenFile())
	addresses := map[string]string{
		"url": node.URL(), "nats": node.NATSURL(), "tokenFile": tokenFile,
		"console": node.URL(), "signInCommand": "rondo console",
	}
	signInHint := "Run `rondo console` to get a sign-in link."
	if withSignInLink {
		if link, err := node.SignInLink(ctx); err == nil { // fails only if too many links are unused
			addresses["console"], signInHint = link, "The console link is single-use; `rondo console` prints a new one."
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Rondo is ready.\n\n  console  %s\n  HTTP     %s\n  NATS     %s\n  token    %s\n\n"+
		"%s In another terminal, try:\n\n",
		addresses["console"], node.URL(), node.NATSURL(), tokenFile, signInHint)
	for _, line := range buildConnectionExports(node.URL(), config) {
		fmt.Fprintf(&text, "  %s\n", line)
	}
	if node.TokenFile() != filepath.Join(api.GetDefaultDataDirectory(), api.TokenFileName) {
		fmt.Fprintf(&text, "  export RONDO_TOKEN=$(cat %s)\n", quoteShellPath(tokenFile))
	}
	executable := os.Args[0]
	if strings.Contains(executable, "go-build") {
		executable = "go run ./cmd/rondo"
	}
	for _, suggestion := range suggestions {
		fmt.Fprintf(&text, "  %s %s\n", executable, suggestion)
	}
	_ = g.printResult(addresses, text.String()) // an output error must not stop the node
}

// buildConnectionExports returns the shell lines that set RONDO_URL and RONDO_CA for the node at nodeURL. It returns
// nil for the default URL.
func buildConnectionExports(nodeURL string, config *controlplane.Config) []string {
	if nodeURL == "http://"+api.DefaultHTTPAddress {
		return nil
	}
	if config.TLSCert == "" {
		return []string{"export RONDO_URL=" + nodeURL}
	}
	// The certificate must be valid for the advertised host, but not necessarily for the listen address.
	if config.Advertise != "" {
		_, port, _ := net.SplitHostPort(strings.TrimPrefix(nodeURL, "https://"))
		nodeURL = "https://" + net.JoinHostPort(config.Advertise, port)
	}
	trustLine := "# if the system does not trust the certificate's CA: export RONDO_CA=FILE"
	if config.TLSCA != "" {
		trustLine = "export RONDO_CA=" + quoteShellPath(config.TLSCA)
	}
	return []string{"export RONDO_URL=" + nodeURL, trustLine}
}

// quoteShellPath makes path absolute and quotes it as a single shell word.
func quoteShellPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
