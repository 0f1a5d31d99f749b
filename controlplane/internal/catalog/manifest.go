package catalog

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
	"github.com/rondo/rondo/schedulers/jobs"
)

// ManifestUpdate replaces one layer of each definition that a manifest names. Each entry must be valid by itself.
type ManifestUpdate struct {
	model.Manifest
	// Declare is set if the entries come from code. Otherwise they are an operator's overrides.
	// Reporter is set if that code only reports failures to the scenes.
	Declare, Reporter bool
	// DryRun computes the results and changes nothing.
	DryRun bool
	// Caller is zero for the node itself.
	Caller model.Caller
	// Origin is nil if the entries are not a whole manifest, in which case their owners are unchanged.
	Origin *model.ManifestOrigin

	// The results have one element for each entry, which is zero if the definition is new.
	FunctionsBefore, ScenesBefore []model.Function
	ChannelsBefore                []model.Channel
	AlertsBefore                  []model.AlertRule
	ConnectionsBefore             []model.Connection
	TriggerChanges                []TriggerChange
	// JobChanges has the jobs, followed by the workflows.
	JobChanges []jobs.Change
	// Warnings describes the entries that are saved although they refer to an unknown name.
	Warnings map[EntryName]string
	// Ownership is nil if Origin is nil.
	Ownership *OwnershipChange
	Pruned    []PrunedEntry
}

// SelectLayer returns the layer of f that the update replaces.
func (u *ManifestUpdate) SelectLayer(f *model.Function) *model.Settings {
	switch {
	case u.Reporter:
		return &f.Reported
	case u.Declare:
		return &f.Declared
	}
	return &f.Override
}

// ApplyManifest applies all entries of u or none, and sets the results of u.
func (c *Catalog) ApplyManifest(u *ManifestUpdate) error {
	if err := c.planOwnership(u); err != nil {
		return err
	}
	c.recordPreviousDefinitions(u)
	if err := u.keepStoredSecrets(); err != nil {
		return err
	}
	u.normalizeServices()
	if err := c.planJobChanges(u); err != nil {
		return err
	}
	if err := cmp.Or(
		c.checkJobAccess(u.Caller, u.JobChanges), c.checkFunctionEntries(u), u.checkFlowControl(), c.checkChannels(u),
		c.checkStepReferences(u), c.planTriggerChanges(u), c.checkPublishConnections(u), c.checkExecutors(u),
		u.checkServiceAccess(),
	); err != nil {
		return err
	}
	if err := c.checkPrunedDefinitions(u); err != nil {
		return err
	}
	if u.Warnings = c.FindWarnings(&u.Manifest, u.Declare); u.DryRun {
		return nil
	}
	c.applyOwnership(u)
	for i, d := range model.ListDeclarations(u.Functions, u.Scenes) {
		c.applyFunctionEntry(u, d, i >= len(u.Functions))
	}
	for _, channel := range u.Channels {
		c.setChannel(channel)
	}
	for _, rule := range u.Alerts {
		c.alerts.SetRule(rule)
	}
	for _, connection := range u.Connections {
		c.setConnection(connection)
	}
	for _, change := range u.TriggerChanges {
		c.storeTrigger(change.After)
	}
	for i := range u.JobChanges {
		c.jobs.ApplyChange(&u.JobChanges[i])
	}
	return nil
}

func (c *Catalog) recordPreviousDefinitions(u *ManifestUpdate) {
	getStoredRow := func(name string) (row model.Function) {
		if f := c.functions.FindStored(name); f != nil {
			row = f.Function
		}
		return row
	}
	for _, d := range u.Functions {
		u.FunctionsBefore = append(u.FunctionsBefore, getStoredRow(d.Name))
	}
	for _, d := range u.Scenes {
		u.ScenesBefore = append(u.ScenesBefore, getStoredRow(d.Name))
	}
	for _, channel := range u.Channels {
		u.ChannelsBefore = append(u.ChannelsBefore, c.channels[channel.Name])
	}
	for _, connection := range u.Connections {
		u.ConnectionsBefore = append(u.ConnectionsBefore, c.connections[connection.Name])
	}
	for _, rule := range u.Alerts {
		before, _ := c.alerts.FindRule(rule.Name)
		u.AlertsBefore = append(u.AlertsBefore, before)
	}
}

// planJobChanges sets u.JobChanges, and changes nothing else.
func (c *Catalog) planJobChanges(u *ManifestUpdate) error {
	jobCount, upcomingCount := c.jobs.CountJobs()-len(u.listDeleted("job", "workflow")), 1
	if u.DryRun {
		upcomingCount = 3
	}
	entries := slices.Clip(u.Jobs)
	for i := range u.Workflows {
		entries = append(entries, u.Workflows[i].ToJobEntry())
	}
	u.JobChanges = make([]jobs.Change, len(entries))
	for i := range entries {
		ref := model.JobRef{Workflow: i >= len(u.Jobs), Name: entries[i].Name}
		edit := jobs.Edit{Ref: ref, Entry: &entries[i], IsDeclaration: u.Declare, Owner: u.Caller.Owner()}
		change, err := c.jobs.PlanChange(edit, upcomingCount)
		if err != nil {
			return err
		}
		if u.JobChanges[i] = change; change.Before.ID == 0 {
			jobCount++
		}
	}
	return model.ValidateCount("jobs and workflows", jobCount, model.MaxJobs)
}

// applyFunctionEntry stores the layer in d. That stores the function even if d has no settings.
func (c *Catalog) applyFunctionEntry(u *ManifestUpdate, d model.Declaration, isScene bool) {
	f := c.functions.resolveFunction(d.Name)
	c.functions.storeDefinition(f, u.MergeFunctionEntry(f.Function, d, isScene))
}

// MergeFunctionEntry returns row as it is after the entry d of u. isScene is set if u lists d as a scene.
func (u *ManifestUpdate) MergeFunctionEntry(row model.Function, d model.Declaration, isScene bool) model.Function {
	if row.Scene && !isScene { // as in a registration, code that declares a function must not erase a scene's settings
		d.Settings = d.MergeOver(*u.SelectLayer(&row))
	}
	row.Name, row.Scene, *u.SelectLayer(&row) = d.Name, row.Scene || isScene, d.Settings
	if d.Paused != nil && !u.Declare {
		row.Paused = *d.Paused
	}
	return row
}

// BuildFunctionPatch returns the update that changes the settings in patch, and keeps the operator's other overrides.
// With convertsToScene, the update also makes a function a scene.
func (c *Catalog) BuildFunctionPatch(patch model.Declaration, convertsToScene bool) (*ManifestUpdate, error) {
	f := c.functions.FindStored(patch.Name)
	if f == nil {
		return nil, model.NewFunctionNotFoundError(patch.Name)
	}
	patch.Settings = patch.MergeOver(f.Override)
	patch, err := model.KeepStoredSecrets(patch, f.ToEntry())
	if err != nil {
		return nil, err
	}
	if scene := model.SceneEntry(patch); f.Scene || convertsToScene {
		return &ManifestUpdate{Scenes: []model.SceneEntry{scene}}, scene.Validate(cron.Validate)
	}
	return &ManifestUpdate{Functions: []model.Declaration{patch}}, patch.Validate(cron.Validate)
}
