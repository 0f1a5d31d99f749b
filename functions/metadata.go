package functions

import "github.com/rondo/rondo/internal/model"

// Description sets the description of a function, scene, job, workflow or trigger, which the console and the CLI show.
// text may have up to 2,000 bytes. A job does not inherit the description of its function.
func Description(text string) Setting {
	return Setting{func(s *model.Settings) { s.Description = &text }}
}

// Label adds a label, such as Label("team", "payments"), to a function, scene, job, workflow or trigger. The limit is
// 32 labels. They are shown with the [Description] and do not affect routing; for routing, see [Labels] and [Selector].
func Label(name, value string) Setting {
	return Setting{func(s *model.Settings) {
		if s.Labels == nil {
			s.Labels = model.Labels{}
		}
		s.Labels[name] = value
	}}
}
