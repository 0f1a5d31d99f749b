package engine_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// buildVersionManifest returns a definition of each kind, whose description is text.
func buildVersionManifest(text string) model.Manifest {
	metadata := model.Metadata{Description: &text}
	return model.Manifest{
		Scenes:    []model.SceneEntry{{Name: "s", Metadata: metadata}},
		Jobs:      []model.JobEntry{{Name: "j", Function: "f", Metadata: metadata}},
		Workflows: []model.WorkflowEntry{{Name: "j", Steps: []model.Step{newFunctionStep("a")}, Metadata: metadata}},
		Triggers:  []model.MessageTrigger{{Name: "t", Subject: "a", Function: "f", Metadata: metadata}},
	}
}

func (h *harness) declareAsVersion(version, text string) []catalog.DeferredEntry {
	command := &engine.ApplyManifest{Manifest: buildVersionManifest(text), Declare: true, Version: version}
	h.runCycles(command)
	h.requireNoError(command.Err)
	return command.Deferred
}

// startProgram joins a worker and declares definitions, all of which have version as their description.
func (h *harness) startProgram(version string) *fakeWorker {
	w := h.joinVersion(version, 1, model.Settings{Description: &version})
	h.declareAsVersion(version, version)
	return w
}

// expectDeclarations checks the description of each definition of startProgram in the ledger.
func (h *harness) expectDeclarations(expected string) {
	h.t.Helper()
	snapshot := h.readSnapshot()
	actual := []string{snapshot.Triggers[0].Declared.GetDescription()}
	for _, f := range snapshot.Functions {
		actual = append(actual, f.Declared.GetDescription())
	}
	for _, j := range snapshot.Jobs {
		actual = append(actual, j.Declared.GetDescription())
	}
	for _, description := range actual {
		if description != expected || len(actual) != 5 {
			h.t.Fatalf("the declared descriptions are %q, expected 5 times %q", actual, expected)
		}
	}
}

func TestOlderVersionDoesNotUndoDeclarations(t *testing.T) {
	h := newHarness(t)
	h.startProgram("v1").leaveGracefully()
	v2 := h.startProgram("v2")
	h.startProgram("v1")
	h.expectDeclarations("v2")
	deferred := h.declareAsVersion("v1", "v1")
	require.Len(t, deferred, 4)
	require.Contains(t, deferred[0].Warning, "version v2 has replaced")

	h.restartAfter(time.Hour)
	h.startProgram("v1")
	h.advanceClock(time.Minute)
	h.expectDeclarations("v2")

	v2.leaveGracefully()
	h.advanceClock(model.RestartAllowance - time.Second)
	h.startProgram("v1")
	h.expectDeclarations("v2")
	h.advanceClock(2 * time.Second)
	h.expectDeclarations("v1")

	h.startProgram("v2")
	h.expectDeclarations("v2")
}

func TestRollbackRestoresDeclarations(t *testing.T) {
	h := newHarness(t)
	h.startProgram("v1")
	h.startProgram("v2")
	h.rollBackVersion("v2")
	h.expectDeclarations("v1")
	h.startProgram("v2")
	h.expectDeclarations("v1")
	h.promoteVersion("v2")
	h.expectDeclarations("v2")
}

func TestStandbyThatTakesOverRestoresDeclarations(t *testing.T) {
	h := newHarness(t)
	h.startProgram("v1")
	v2 := h.startProgram("v2")
	h.promoteVersion("v2")
	v2.leaveGracefully()
	h.advanceClock(model.RestartAllowance - time.Second)
	h.expectDeclarations("v2")
	h.advanceClock(2 * time.Second)
	h.expectDeclarations("v1")

	h.startProgram("v2")
	h.startProgram("v1")
	h.expectDeclarations("v2")
}

func TestLongRunningVersionKeepsItsRank(t *testing.T) {
	h := newHarness(t)
	h.startProgram("first")
	latest := h.startProgram("0")
	for i := range 12 {
		previous := latest
		latest = h.startProgram(strconv.Itoa(i + 1))
		previous.leaveGracefully()
	}
	h.startProgram("first")
	h.expectDeclarations("12")
}

func TestRollbackRestoresDefaultSettings(t *testing.T) {
	h := newHarness(t)
	h.joinVersion("v1", 1, model.Settings{})
	h.joinVersion("v2", 1, model.Settings{MaxAttempts: new(1)})
	h.joinVersion("v1", 1, model.Settings{})
	require.Equal(t, new(1), h.readSnapshot().Functions[0].Declared.MaxAttempts)
	h.rollBackVersion("v2")
	require.Zero(t, h.readSnapshot().Functions[0].Declared)
}

func TestDeliberateDeclarationIsKept(t *testing.T) {
	for name, version := range map[string]string{"without a version": "", "by a tool": "tool", "new in v1": "v1"} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.startProgram("v1")
			h.startProgram("v2")
			require.Empty(t, h.declareAsVersion(version, "changed"))
			h.advanceClock(time.Minute)
			h.rollBackVersion("v2")
			require.Equal(t, "changed", h.readSnapshot().Jobs[0].Declared.GetDescription())
		})
	}
}

func TestHistoryIsDeletedWithItsDefinition(t *testing.T) {
	h := newHarness(t)
	h.startProgram("v1")
	h.startProgram("v2")
	h.runCycles(&engine.DeleteJob{Job: model.JobRef{Name: "j"}})
	h.rollBackVersion("v2")
	snapshot := h.readSnapshot()
	require.Len(t, snapshot.Jobs, 1)
	require.Len(t, snapshot.DeclarationHistories, 4)
}

func TestNewestRunningVersionDeclares(t *testing.T) {
	checkProperty(t, []int{1 << 20}, func(t *rapid.T, p *propertyHarness) {
		h, deployedCount := p.harness, 0
		running := map[int][]*fakeWorker{}
		for range 12 {
			switch number := rapid.IntRange(0, min(deployedCount, 4)).Draw(t, "version"); {
			case len(running[number]) > 0 && rapid.Bool().Draw(t, "stops"):
				running[number][0].leaveGracefully()
				running[number] = running[number][1:]
			case rapid.IntRange(0, 5).Draw(t, "restart") == 0:
				h.restartAfter(time.Second)
			default:
				running[number] = append(running[number], h.startProgram(strconv.Itoa(number)))
				deployedCount = max(deployedCount, number+1)
			}
		}
		h.advanceClock(time.Second)
		h.now = h.now.Add(model.RestartAllowance)
		h.advanceClock(time.Second)
		for number := deployedCount; number >= 0; number-- {
			if len(running[number]) > 0 {
				h.expectDeclarations(strconv.Itoa(number))
				break
			}
		}
	})
}
