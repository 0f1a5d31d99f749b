package console

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// rolloutTexts has the label and the effects of each action on a version.
var rolloutTexts = map[model.RolloutAction]struct{ label, effect, result string }{
	model.RolloutCanary: {
		"Set share", "The version receives this share of the new tasks, and the active versions receive the rest.",
		"is a canary",
	},
	model.RolloutPromote: {
		"Promote",
		"The version receives all new tasks. The others keep their durable tasks, and take over only while it has no worker.",
		"was promoted",
	},
	model.RolloutRollback: {
		"Roll back",
		"The version receives no more tasks. The previous one becomes active again, with the settings, jobs and triggers " +
			"that it had declared. If no other version has a worker, tasks wait.",
		"was rolled back",
	},
}

func (c *console) registerVersionRoutes() {
	c.registerGet("/versions", showVersionList)
	c.registerConfirmedAction("/versions/{action}", buildRolloutForm, applyRollout)
}

func showVersionList(r *request) (*page, error) {
	p := &page{
		Title: "Versions", Section: "versions", AutoRefresh: true,
		Summary: "A version is the label of a worker's code. Failed attempts are counted since the last deploy or restart.",
	}
	function := r.Form.Get("function")
	list, err := api.NewVersionClient(r.api).ListVersions(r.ctx, function)
	if err != nil {
		return nil, err
	}
	if function != "" {
		p.Title = "Versions of " + function
	} else if len(list.Items) > 0 {
		p.addBlocks(newSearchBlock(r, newSearchTextFilter("function, version or state")))
	}
	list.Items = slices.DeleteFunc(list.Items, func(v api.FunctionVersion) bool {
		return model.IsInternalFunction(v.Function) // the node runs them
	})
	versionsByFunction := map[string][]api.FunctionVersion{}
	for _, v := range list.Items {
		versionsByFunction[v.Function] = append(versionsByFunction[v.Function], v)
	}
	versions := filterBySearchText(r, list.Items,
		func(v api.FunctionVersion) []string { return []string{v.Function, v.Version, string(v.State)} })
	slices.SortStableFunc(versions, func(a, b api.FunctionVersion) int { // rollouts in progress come first
		return min(2, len(versionsByFunction[b.Function])) - min(2, len(versionsByFunction[a.Function]))
	})
	header := []string{"Function", "Version", "State", "Share", "Workers", "Failed", "Pinned", "Needed", ""}
	buildRow := func(v api.FunctionVersion) []cell {
		siblings, failures := versionsByFunction[v.Function], v.DescribeFailureRate()
		if failures != "" {
			failures += " of " + formatNumber(int(v.Attempts))
		}
		return []cell{
			newLinkCell(v.Function, r.buildPath("functions", v.Function)), newMonoCell(v.Version),
			newStateCell(string(v.State)), {Text: describeShare(&v, siblings), Kind: "number"},
			newNumberCell(v.Workers).withLink(r.buildSearchURL("workers", "search", v.Function+" "+v.Version)),
			{Text: failures, Kind: "number"}, newNumberCell(v.DurableTasks),
			newTextCell(selectText(v.Needed, "yes", "no")), newButtonCell(listRolloutButtons(r, &v, len(siblings))...),
		}
	}
	placeholder := emptyState{
		"No versions yet", "Each worker reports the version of its code when it connects:",
		r.formatCommands("worker --version 1.4.0 --function shout -- tr a-z A-Z"),
	}
	table, err := newPagedTableBlock(r, versions, header, buildRow, placeholder)
	if table.Table != nil {
		table.Caption = "Pinned counts the unfinished durable tasks that stay on a version. " +
			"The workers of a version that is not needed can be stopped."
	}
	return p.addBlocks(table), err
}

// describeShare returns the configured share of new tasks that v receives among all versions of its function.
func describeShare(v *api.FunctionVersion, all []api.FunctionVersion) string {
	remainder, activeCount := 100, 0
	for _, other := range all {
		if other.Workers > 0 && other.State == model.VersionCanary {
			remainder -= other.Percent
		} else if other.Workers > 0 && other.State == model.VersionActive {
			activeCount++
		}
	}
	switch {
	case v.State == model.VersionCanary:
		return fmt.Sprintf("%d%%", v.Percent)
	case v.State != model.VersionActive || v.Workers == 0:
		return ""
	case activeCount > 1: // the free slots of their workers divide the remainder
		return "split"
	}
	return fmt.Sprintf("%d%%", max(0, remainder))
}

func listRolloutButtons(r *request, v *api.FunctionVersion, versionCount int) (buttons []button) {
	addButton := func(action model.RolloutAction) {
		query := url.Values{"function": {v.Function}, "version": {v.Version}}
		if action == model.RolloutCanary && v.State == model.VersionCanary {
			query.Set("percent", strconv.Itoa(v.Percent))
		}
		target := appendQuery(r.buildPath("versions", string(action)), query)
		buttons = append(buttons, newLinkButton(rolloutTexts[action].label, target))
	}
	if versionCount > 1 {
		addButton(model.RolloutCanary)
	}
	if versionCount > 1 || v.State != model.VersionActive {
		addButton(model.RolloutPromote)
	}
	if versionCount > 1 && v.State != model.VersionRolledBack {
		addButton(model.RolloutRollback)
	}
	return buttons
}

func buildRolloutForm(r *request) (confirmation, error) {
	action, function, version := model.RolloutAction(r.PathValue("action")), r.Form.Get("function"), r.Form.Get("version")
	texts, isKnown := rolloutTexts[action]
	if !isKnown {
		return confirmation{}, model.NotFound.Errorf("there is no action %.100q on versions", action)
	}
	fields := []field{newHiddenField("function", function), newHiddenField("version", version)}
	if action == model.RolloutCanary {
		fields = append(fields, field{
			Name: "percent", Label: "Share", Kind: "text", Value: cmp.Or(r.Form.Get("percent"), "10"),
			Help: "A percentage from 0 to 100.",
		})
	}
	return confirmation{
		Title: fmt.Sprintf("%s: version %s of %s", texts.label, version, function), Text: texts.effect,
		SubmitLabel: texts.label, Section: "versions", BackURL: r.buildPath("versions"),
		isNonDestructive: action != model.RolloutRollback,
		Fields: append(fields, field{
			Name: "all", Label: "All functions", Kind: "checkbox", Help: "Apply it to every function that has this version.",
		}),
	}, r.caller.CheckPermission(model.PermissionOperate)
}

func applyRollout(r *request) (*page, error) {
	rollout := model.Rollout{
		Action: model.RolloutAction(r.PathValue("action")), Version: r.Form.Get("version"), All: r.PostForm.Has("all"),
	}
	if !rollout.All {
		rollout.Functions = []string{r.Form.Get("function")}
	}
	if rollout.Action == model.RolloutCanary {
		percent, err := strconv.Atoi(strings.TrimSuffix(r.getFormValue("percent"), "%"))
		if err != nil {
			return nil, model.NewFieldError("percent", "%.20q is not a whole number from 0 to 100", r.getFormValue("percent"))
		}
		rollout.Percent = &percent
	}
	_, err := api.NewVersionClient(r.api).ApplyRollout(r.ctx, rollout)
	target := r.buildSearchURL("versions", "function", strings.Join(rollout.Functions, ""))
	return r.redirectWithMessage(target, "Version "+rollout.Version+" "+rolloutTexts[rollout.Action].result+".", err)
}
