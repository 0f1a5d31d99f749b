package api_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
)

func TestClientReadsTokenFileOnlyForLoopbackURL(t *testing.T) {
	t.Setenv("RONDO_DATA", t.TempDir())
	t.Setenv("RONDO_TOKEN", "")
	t.Setenv("RONDO_URL", "")
	tokenPath := filepath.Join(api.GetDefaultDataDirectory(), api.TokenFileName)
	require.NoError(t, os.WriteFile(tokenPath, []byte("secret\r\n"), 0o600))
	// NewClient does not connect, so this test sends no request.
	for url, expectedToken := range map[string]string{
		"": "secret", "localhost:7420": "secret", "http://[::1]:7420/": "secret",
		"https://rondo.example": "", "http://localhost.example": "",
	} {
		client, err := api.NewClient(api.Target{URL: url})
		require.NoError(t, err, "URL %q", url)
		assert.Equal(t, expectedToken, client.Token, "URL %q", url)
	}
}
