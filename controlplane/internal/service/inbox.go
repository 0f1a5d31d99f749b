package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/duration"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// ListInboxGroups returns the names of the groups that have unprocessed rows in the inbox.
func (s *Service) ListInboxGroups(ctx context.Context) ([]string, error) {
	return s.ledger.ListInboxGroups(ctx)
}

// DrainInbox makes one pass over the inbox rows of the group name and converts them into tasks, while this node owns
// the group, the group is enabled and the ledger's disk has free space. An invalid row stays in the inbox with its
// error, as does a row of a group that does not exist. skippedCount is the number of rows among readCount that were
// left for a later pass, because of an application's lock or update.
func (s *Service) DrainInbox(ctx context.Context, name string) (readCount, skippedCount int, err error) {
	scan, blockedKeys := ledger.NewInboxScan(name), map[engine.InboxOrderKey]bool{}
	for err == nil && s.ledger.GetDiskLevel() == dialect.DiskOK {
		g, isLocal := s.lookUpLocalGroup(name)
		groupErr := s.AuthorizeGroup(withInternalAdmin(ctx), name)
		isUnknown := errors.Is(groupErr, model.NotFound)
		if !isUnknown && (!isLocal || g.driver.Catalog().Disabled) {
			break
		}
		var rows []*model.InboxRow
		if rows, err = s.ledger.ReadInboxPage(ctx, scan); len(rows) == 0 || err != nil {
			break
		}
		if readCount += len(rows); !isUnknown {
			err = s.submitInboxRows(ctx, g, scan, rows, blockedKeys)
		} else if errors.Is(s.AuthorizeGroup(withInternalAdmin(ctx), name), model.NotFound) {
			// The group is looked up again, because it may have been created just before rows were inserted.
			err = s.rejectInboxRows(ctx, scan, rows, func(*model.InboxRow) error { return groupErr })
		}
	}
	return readCount, len(scan.SkippedIDs), err
}

// submitInboxRows creates the tasks of the valid rows of one page of scan, and rejects the others.
func (s *Service) submitInboxRows(
	ctx context.Context, g *Group, scan *ledger.InboxScan, rows []*model.InboxRow,
	blockedKeys map[engine.InboxOrderKey]bool,
) error {
	command := &engine.SubmitInbox{BlockedKeys: blockedKeys, Submissions: make([]model.Submission, 0, len(rows))}
	var invalidRows []*model.InboxRow
	reasonByID := map[int64]error{}
	for _, row := range rows {
		if submission, err := g.parseInboxRow(row); err != nil {
			invalidRows, reasonByID[row.ID] = append(invalidRows, row), err
		} else {
			command.Submissions, command.Rows = append(command.Submissions, submission), append(command.Rows, row)
		}
	}
	err := s.rejectInboxRows(ctx, scan, invalidRows, func(row *model.InboxRow) error { return reasonByID[row.ID] })
	if err != nil || len(command.Rows) == 0 {
		return err
	}
	if err := g.executeCommand(ctx, command, &command.Err); err != nil {
		return err
	}
	for _, id := range command.SkippedIDs {
		scan.SkippedIDs[id] = true
	}
	return nil
}

// rejectInboxRows stores an error in each of rows, and skips those that an application has locked or changed.
func (s *Service) rejectInboxRows(
	ctx context.Context, scan *ledger.InboxScan, rows []*model.InboxRow, getReason func(*model.InboxRow) error,
) error {
	if len(rows) == 0 {
		return nil
	}
	rejectedIDs, err := s.ledger.RejectInboxRows(ctx, rows, getReason)
	for _, row := range rows {
		if !rejectedIDs[row.ID] {
			scan.SkippedIDs[row.ID] = true
		}
	}
	return err
}

// parseInboxRow returns the validated submission of row.
func (g *Group) parseInboxRow(row *model.InboxRow) (s model.Submission, err error) {
	s = model.Submission{
		Function: model.NormalizeName(row.Function), Payload: []byte(row.Payload), IdempotentID: row.IdempotentID,
		BizNo: row.BizNo, Key: row.Key, RoutingKey: row.RoutingKey, Priority: row.Priority,
	}
	var dedupFor duration.Duration
	if err := parseOptional(row.DedupFor, &dedupFor, duration.Parse); err != nil {
		return s, model.NewFieldError("dedup_for", "%v", err)
	}
	s.DedupFor = time.Duration(dedupFor)
	if err := parseOptional(row.RunAt, &s.RunAt, model.ParseTime); err != nil {
		return s, model.NewFieldError("run_at", "%v", err)
	}
	if err := parseOptional(row.ExpiresAt, &s.ExpiresAt, model.ParseTime); err != nil {
		return s, model.NewFieldError("expires_at", "%v", err)
	}
	if row.Trace != "" {
		parent, state, _ := strings.Cut(row.Trace, " ")
		if s.Trace = model.JoinTrace(parent, state); s.Trace == "" {
			return s, model.NewFieldError("trace_context", "%.100q is not a W3C traceparent", parent)
		}
	}
	if model.IsPublishFunction(s.Function) {
		return s, model.NewPublishFunctionError(s.Function)
	}
	if model.IsChannel(s.Function) {
		return s, model.Forbidden.Errorf("%.100q is a channel, and inbox rows may not submit to a channel", s.Function)
	}
	if err = s.Validate(g.maxPayloadBytes); err == nil {
		_, err = g.deriveKeys(&s)
	}
	return s, err
}
