package controlplane_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

// checkWaitingSubmitsReleaseBodies sends 280 submits of 250 KB to group through f, and checks that the node does not
// retain their bodies while they wait for results. It measures the heap, so the test must not be parallel.
func checkWaitingSubmitsReleaseBodies(t *testing.T, f *fixture, group string, isBulk bool) {
	const submitCount, payloadBytes = 280, 250_000
	otherToken, client := f.createGroup("other"), f.newAPIClient(group, "")
	payload := `"` + strings.Repeat("x", payloadBytes) + `"`
	path, body := "tasks?wait=1m&delay=1h", payload
	if isBulk {
		path, body = "tasks/bulk?wait=1m", `{"tasks": [{"delay": "1h", "payload": `+payload+`}]}`
	}
	heapBefore, results := measureLiveHeapBytes(), make(chan string, submitCount)
	for range submitCount {
		go func() {
			response, err := f.roundTrip(f.Token(), http.MethodPost, "/v1/groups/"+group+"/functions/f/"+path, body)
			if err != nil {
				results <- err.Error()
				return
			}
			text, _ := io.ReadAll(response.Body)
			results <- fmt.Sprintf("%d %.300s", response.StatusCode, text)
		}()
	}
	waitUntil(t, "all submits are committed", func() bool {
		if len(results) > 0 {
			t.Fatal("a submit returned before its task ended:", <-results)
		}
		status, err := client.GetStatus(f.ctx)
		return err == nil && len(status.Functions) == 1 && status.Functions[0].Waiting == submitCount
	})
	response := f.sendHTTP(otherToken, "POST", "/v1/groups/other/functions/f/tasks", payload)
	if response.StatusCode != http.StatusOK {
		t.Fatal("the submit of another group was rejected:", response.readBody())
	}
	// The connections use 10 to 20 MB. Retained bodies would use 70 MB.
	if growth := measureLiveHeapBytes() - heapBefore; growth > submitCount*payloadBytes*3/4 {
		t.Errorf("the heap has grown by %d bytes while the submits wait", growth)
	}
	page, shouldContinue := api.ActionPage{Limit: api.ActionPageSize}, func(int) bool { return true }
	if result, err := client.ApplyActionToPages(f.ctx, model.ActionCancel, api.TaskFilter{}, page, shouldContinue); result.Applied != submitCount {
		t.Fatalf("cancelled %d tasks: %v", result.Applied, err)
	}
	for range submitCount {
		result := receiveValue(t, "a waiting submit to return", results)
		require.Regexp(t, "^200 ", result)
		require.Contains(t, result, `"state":"cancelled"`)
	}
}

func TestWaitingSubmitsReleaseTheirBodies(t *testing.T) {
	t.Run("single", func(t *testing.T) {
		checkWaitingSubmitsReleaseBodies(t, startNode(t, newConfig(t)), "default", false)
	})
	t.Run("bulk", func(t *testing.T) {
		checkWaitingSubmitsReleaseBodies(t, startNode(t, newConfig(t)), "default", true)
	})
	t.Run("forwarded", func(t *testing.T) {
		url := testenv.StartPostgres(t).URL
		var forwarder *fixture
		for range 2 { // the first node owns the only group, so the second forwards
			forwarder = startClusterNode(t, url)
		}
		checkWaitingSubmitsReleaseBodies(t, forwarder, "default", false)
	})
}

func TestSignInLinkQuotaIsPerGroup(t *testing.T) {
	f := startParallelNode(t)
	floodingClient := f.newAPIClient("a", f.createGroup("a"))
	var err error
	for i := 0; i <= 1000 && err == nil; i++ {
		_, err = floodingClient.CreateSignInLink(f.ctx)
	}
	assert.ErrorContains(t, err, `group "a" is over its share`)
	for _, token := range []string{f.createGroup("b"), f.Token()} {
		assert.NoError(t, getError(f.newAPIClient("b", token).CreateSignInLink(f.ctx)))
	}
}
