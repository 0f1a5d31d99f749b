package httpapi

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/api"
)

// An OpenAPI schema name is a Go type name without its package, and huma panics if two types have the same name.
func TestNewHandlerRegistersUniqueSchemaNames(t *testing.T) {
	assert.NotPanics(t, func() { NewHandler(nil, api.ConnectionInfo{}, nil) })
}
