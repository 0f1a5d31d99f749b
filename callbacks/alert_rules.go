package callbacks

import (
	"cmp"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

func (a *Alerter) searchAlert(name string) (index int, found bool) {
	return slices.BinarySearchFunc(a.alerts, name, func(alert *model.Alert, name string) int {
		return cmp.Compare(alert.Rule.Name, name)
	})
}

// FindRule returns the rule with name, or the zero rule.
func (a *Alerter) FindRule(name string) (rule model.AlertRule, found bool) {
	index, found := a.searchAlert(name)
	if found {
		rule = a.alerts[index].Rule
	}
	return rule, found
}

// ListRules returns a copy of the rules, in order of name.
func (a *Alerter) ListRules() (rules []model.AlertRule) {
	for _, alert := range a.alerts {
		rules = append(rules, alert.Rule)
	}
	return rules
}

// SetRule creates or replaces a rule. The pending findings and the throttle are kept unless its condition changes.
func (a *Alerter) SetRule(rule model.AlertRule) {
	index, found := a.searchAlert(rule.Name)
	if !found {
		a.alerts = slices.Insert(a.alerts, index, new(model.Alert))
	}
	alert := a.alerts[index]
	if alert.Rule.On != rule.On {
		*alert = model.Alert{}
	}
	alert.Rule = rule
	a.cycle.Changes.Alerts.Set(rule.Name, alert)
	a.cycle.Publish(cycle.CatalogChanged{})
}

// DeleteRule deletes the rule with name, if there is one, with its pending findings.
func (a *Alerter) DeleteRule(name string) {
	if index, found := a.searchAlert(name); found {
		a.alerts = slices.Delete(a.alerts, index, index+1)
		a.cycle.Changes.Alerts.Set(name, nil)
		a.cycle.Publish(cycle.CatalogChanged{})
	}
}
