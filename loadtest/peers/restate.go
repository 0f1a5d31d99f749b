package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/ingress"
	restateendpoint "github.com/restatedev/sdk-go/server"

	"github.com/rondo/rondo/loadtest"
)

const restateService, restateHandler = "Loadtest", "Steps"

// restateSystem calls a handler of a plain service without an idempotency key, which is Restate's cheapest durable
// invocation.
type restateSystem struct {
	stepsOnlySystem
	// endpoint serves the handler to the Restate server. transport carries the calls to the server's ingress.
	endpoint  *http.Server
	transport *http.Transport
	requester ingress.Requester[loadtest.Payload, int]
}

func startRestate(ctx context.Context, directory string) (*server, runner, error) {
	node, err := startRestateServer(ctx, directory)
	if err != nil {
		return nil, nil, err
	}
	starter := func(ctx context.Context, config loadtest.Config, handle func(loadtest.Payload)) (loadtest.System, error) {
		endpoint, err := startRestateEndpoint(ctx, handle)
		if err != nil {
			return nil, err
		}
		r := &restateSystem{endpoint: endpoint, transport: &http.Transport{MaxIdleConnsPerHost: config.Submitters}}
		client := ingress.NewClient(node.ingressURL, ingress.WithHttpClient(&http.Client{Transport: r.transport}))
		r.requester = ingress.Service[loadtest.Payload, int](client, restateService, restateHandler)
		err = node.registerDeployment(ctx, endpoint.Addr)
		if err == nil {
			err = pollUntilReady(ctx, func() error { // the ingress learns of the deployment asynchronously
				_, err := r.CallSteps(ctx, loadtest.Payload{})
				return err
			})
		}
		if err != nil {
			return nil, errors.Join(err, r.Close(ctx))
		}
		return r, nil
	}
	return node.server, newInProcessRunner(starter), nil
}

// startRestateEndpoint serves the handler on loopback over HTTP/2, so that an invocation is one bidirectional stream.
func startRestateEndpoint(ctx context.Context, handle func(loadtest.Payload)) (*http.Server, error) {
	runSteps := func(ctx restate.Context, payload loadtest.Payload) (int, error) {
		return loadtest.RunSteps(payload, handle, func(name string, body func() int) (int, error) {
			return restate.Run(ctx, func(restate.RunContext) (int, error) { return body(), nil }, restate.WithName(name))
		})
	}
	service := restate.NewService(restateService).Handler(restateHandler, restate.NewServiceHandler(runSteps))
	handler, err := restateendpoint.NewRestate().WithLogger(slog.DiscardHandler, true).Bind(service).Handler()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", formatLoopbackAddress(0))
	if err != nil {
		return nil, err
	}
	endpoint := &http.Server{Addr: listener.Addr().String(), Handler: handler, Protocols: new(http.Protocols)}
	endpoint.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = endpoint.Serve(listener) }() // returns ErrServerClosed after Close
	return endpoint, nil
}

func (r *restateSystem) CallSteps(ctx context.Context, payload loadtest.Payload) (int, error) {
	return r.requester.Request(ctx, payload)
}

func (r *restateSystem) Close(context.Context) error {
	r.transport.CloseIdleConnections()
	return r.endpoint.Close()
}
