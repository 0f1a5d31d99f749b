// Package api defines the JSON documents of the HTTP API and a client for it. The node, the console, the CLI and the
// SDK share them.
package api
