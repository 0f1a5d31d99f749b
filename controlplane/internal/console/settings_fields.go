package console

import (
	"github.com/rondo/rondo/internal/model"
)

// These settings are shared by several kinds of definition.
var (
	callbackSetting = setting{
		control: newNameControl(
			"callback",
			"Callback",
			"The function or the channel to notify when the work ends.",
			"callback",
		),
	}
	metadataSettings = settingGroup{
		"Metadata",
		true,
		[]setting{
			{
				Name:  "description",
				Label: "Description",
				Help:  "Lists show its first line.",
				Kind:  "textarea",
				Rows:  2,
				codec: textCodec,
			},
			newLabelsSetting("labels", "Labels", "For searching, such as team and payments. Labels do not affect routing."),
		},
	}
	attemptSettings = []setting{
		newTextSetting(
			"timeout",
			"Timeout",
			"Maximum duration of one attempt, such as 30s. 0 means no limit.",
		).withZeroLabel("no limit"),
		newValueSetting("maxAttempts", "Max attempts", "Number of failed attempts after which the task is dead."),
		backoffSetting,
	}
	recoverySettings = []setting{
		newTextSetting("retryFor", "Retry for", "Retries stop this long after the first attempt was due."),
		newValueSetting("lostReruns", "Lost reruns", "Number of times a task runs again after its worker is lost."),
		newTextSetting(
			"lease",
			"Lease",
			"Maximum time without a heartbeat. With 0, it grows with the attempt's age.",
		).withZeroLabel("adaptive"),
	}
	routingSettings = []setting{
		{
			Name: "route", Label: "Route", Help: "The strategy that selects a worker.", Kind: "select", Choices: []string{""},
			codec: textCodec, nameKind: "route",
		},
		newLabelsSetting("selector", "Selector", "Use only workers with these labels, such as zone and eu."),
	}
)

var backoffKinds = []string{"fixed", "exponential", "random", "list", "levels", "cron"}

var backoffSetting = setting{
	Name: "backoff", Label: "Backoff", Help: "The delay between a failure and the next attempt.", Kind: "select",
	Choices: append([]string{""}, backoffKinds...),
	ChoiceLabels: map[string]string{
		"fixed":       "Fixed",
		"exponential": "Exponential",
		"random":      "Random",
		"list":        "List",
		"levels":      "Levels",
		"cron":        "Cron",
	},
	parts: []control{
		newTextControl("backoff.fixed", "Delay", "For example 10s.").requireFor("fixed"),
		newTextControl("backoff.exponential.from", "From", "The first delay, which then doubles.").requireFor("exponential"),
		newTextControl("backoff.exponential.to", "To", "The maximum delay.").requireFor("exponential"),
		newTextControl("backoff.random.from", "From", "The minimum delay.").requireFor("random"),
		newTextControl("backoff.random.to", "To", "The maximum delay.").requireFor("random"),
		control{
			Name: "backoff.list", Label: "Delays", Help: "For example 1s, 30s, 5m. The last one repeats.", Kind: "text",
			codec: commaListCodec,
		}.requireFor("list"),
		newTextControl("backoff.cron", "Expression", "The task waits for its next firing.").requireFor("cron"),
		newDialectControl("backoff.dialect"),
		newNameControl("backoff.timezone", "Time zone", "", "zone").withPlaceholder("UTC").showFor("cron"),
		newValueControl("backoff.jitter", "Jitter", "From 0 to 1: the maximum fraction that is randomly added.").
			showFor(backoffKinds...),
	},
	prefill: prefillTopLayer,
	getKind: func(layer settingsLayer) string {
		for _, kind := range backoffKinds {
			if layer.getValue("backoff."+kind) != nil {
				return kind
			}
		}
		return ""
	},
	storeKind: func(_ *editor, kind string, values valueTree) error {
		if kind == "levels" {
			values.setValue("backoff.levels", true)
		}
		return nil
	},
	buildPreview: buildBackoffPreview,
}

func newDialectControl(name string) control {
	const help = "Required only if the dialects interpret the expression differently."
	return newChoiceControl(name, "Dialect", help, model.AllCronDialects...).withPlaceholder("Detect").showFor("cron")
}

var alertSettings = []settingGroup{{settings: []setting{
	{
		Name: "on", Label: "Condition", Kind: "radio", Choices: toStrings(model.AllAlertConditions...), codec: textCodec,
		dependents: []setting{
			newExclusiveSetting(
				newNameControl("function", "Function", "Restricts the alert to one function or scene.", "function").
					withPlaceholder("all").showFor(model.OnTaskDead, model.OnNoWorker, model.OnBacklog, model.OnOverdue),
			),
			newExclusiveSetting(newNameControl("job", "Job", "Restricts the alert to one job or workflow.",
				"job-or-workflow").
				withPlaceholder("all").showFor(model.OnBatchFailed, model.OnNoSuccess)),
			newExclusiveSetting(newValueControl("over", "Threshold", "The alert fires above this number of due tasks.").
				showFor(model.OnBacklog)),
			newExclusiveSetting(newTextControl("for", "Duration", "Minimum duration of the condition, such as 5m.").
				showFor(model.OnNoWorker, model.OnOverdue, model.OnNoSuccess)),
		},
	},
	{
		Name: "channels", Label: "Channels", Help: "They receive the message.", Kind: "checkboxes", codec: checkboxesCodec,
		Placeholder: "There is no channel yet. Create one on the page Channels.", nameKind: "channel",
	},
	{control: newTextControl("throttle", "Throttle", "Minimum interval between two messages.").withPlaceholder("10m")},
}}}
