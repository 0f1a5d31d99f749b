// Package httpapi is the HTTP transport: it decodes and admits API requests, calls the service, and forwards a request
// to another node if that node owns the group.
package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
)

// server holds the state that the operations share.
type server struct {
	api     huma.API
	service *service.Service
	// peerTransport sends forwarded requests to other nodes.
	peerTransport http.RoundTripper

	bodyLoader BodyLoader
	// The unit of definitionLimiter is one JSON or YAML value, and the unit of listingLimiter is one request.
	definitionLimiter, listingLimiter admissionLimiter
}

// NewHandler returns the handler of the HTTP API. The caller wraps it in [RequireToken]. connection holds this node's
// parameters for the operation get-connection. registerReports adds the endpoints that have their own tokens to a mux.
func NewHandler(
	svc *service.Service, connection api.ConnectionInfo, peerTransport http.RoundTripper,
) (_ http.Handler, registerReports func(*http.ServeMux, service.CredentialKey)) {
	config := huma.DefaultConfig("Rondo", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/v1/openapi", "", "", nil
	config.RejectUnknownQueryParameters = true
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: api.UnmarshalRequest}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Transformers = []huma.Transformer{transformResponse}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[model.Shards](), reflect.TypeFor[json.RawMessage]())
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[model.Secret](), reflect.TypeFor[secretSchema]())

	mux := http.NewServeMux()
	s := &server{api: humago.New(mux, config), service: svc, peerTransport: peerTransport, bodyLoader: NewBodyLoader()}
	s.definitionLimiter = newAdmissionLimiter("manifests and definitions", manifest.MaxValues)
	s.listingLimiter = newAdmissionLimiter("listings", maxConcurrentListings)
	s.registerSubmitOperations()
	s.registerTaskOperations()
	s.registerJournalOperations()
	s.registerFunctionOperations()
	s.registerVersionOperations()
	s.registerHistoryOperations()
	s.registerTriggerOperations()
	s.registerConnectionOperations()
	s.registerChannelOperations()
	s.registerJobOperations()
	s.registerSearchOperations()
	s.registerBatchOperations()
	s.registerWorkflowOperations()
	s.registerRunOperations()
	s.registerManifestOperations()
	s.registerDefinitionOperations()
	s.registerStatusOperations()
	s.registerHealthOperations()
	s.registerStreamOperations()
	s.registerGroupAndTokenOperations()
	s.registerNodeOperations(connection)

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, model.NotFound.Errorf("there is no %s %.200s: see /v1/openapi.json", r.Method, r.URL.Path))
	})

	return s.loadRequest(s.routeToOwner(mux)), s.registerReports
}

// RegisterProbes adds two endpoints that need no token to mux: /healthz succeeds while the process is running, and
// /readyz succeeds while the node can serve requests.
func RegisterProbes(mux *http.ServeMux, svc *service.Service) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := svc.CheckReady(); err != nil {
			writeProblem(w, err)
		} else {
			fmt.Fprintln(w, "ready")
		}
	})
}

func writeProblem(w http.ResponseWriter, err error) {
	problem := api.NewProblem(err)
	w.Header().Set("Content-Type", problem.ContentType(""))
	w.WriteHeader(problem.Status)
	_ = api.WriteJSONLine(w, problem) // fails only if the client has disconnected
}
