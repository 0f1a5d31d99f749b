package workflows

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
)

// parseSteps parses a list of steps. "c<a,b" is the step c after a and b. "d>x,y<a" is the decision d after a, with
// branches to x and y, of which it selects the first.
func parseSteps(text string) (steps []model.Step) {
	for field := range strings.FieldsSeq(text) {
		field, after, _ := strings.Cut(field, "<")
		name, branches, _ := strings.Cut(field, ">")
		s := model.Step{Name: name, After: strings.FieldsFunc(after, func(r rune) bool { return r == ',' })}
		for then := range strings.FieldsFuncSeq(branches, func(r rune) bool { return r == ',' }) {
			s.Decide = append(s.Decide, model.Branch{When: "true", Then: then})
		}
		steps = append(steps, s)
	}
	return steps
}

func TestReadyStepsRunOnlyChosenBranches(t *testing.T) {
	for graph, expected := range map[string]string{
		"c<b b<a a":                                "a b c",
		"d>x,y x y x2<x y2<y join<x2,y2":           "d x x2 join",
		"d>x,y x y only<y also<d":                  "d x also",
		"d>review,pay review pay<review":           "d review pay",
		"d>pay,review review pay<review":           "d pay",
		"d>review,pay review sign<review pay<sign": "d review sign pay",
		"load d>stop,pay<load stop pay<load":       "load d stop",
		"d>e,reject e>reject,pay reject pay":       "d e reject",
		"d>reject,e e>pay,reject reject pay":       "d reject",
		"d>alert,x e>y,alert alert x y":            "d e alert y",
		"d>x,alert e>y,alert alert x y":            "d e x y",
		"d>pay,x e>stop,pay<d pay stop x":          "d e stop",
		"d>x,y x y>z z":                            "d x",
	} {
		steps := parseSteps(graph)
		g, err := NewGraph(steps)
		require.NoError(t, err, graph)
		runSteps := make([]model.RunStep, len(steps))
		for number := range steps {
			runSteps[number].Step = steps[number]
		}
		var executed []string
		for s, mustRun := range g.iterateReadySteps(new(model.Batch), runSteps) {
			if s.State = model.StepSkipped; mustRun {
				s.State, executed = model.StepSucceeded, append(executed, s.Name)
			}
			if mustRun && s.Decide != nil {
				s.ChosenStep = s.Decide[0].Then
			}
		}
		assert.Equal(t, expected, strings.Join(executed, " "), graph)
	}
}

func TestValidateStepsNamesInvalidStep(t *testing.T) {
	for _, c := range []struct{ graph, expression, expectedErr string }{
		{"a b<a,c c<b", "", `step "b": it is in a cycle: b after c after b`},
		{"a<a", "", `step "a": it is in a cycle`},
		{"a d>a<a", "", `step "a": it is in a cycle: a after d after a`},
		{"a a", "", `step "a": it is listed twice`},
		{"load b<laod", "", `step "b": after: there is no step "laod": did you mean "load"?`},
		{"a d>b", "", `step "d": then: there is no step "b"`},
		{"a x d>x<a", "steps.a.failed", `step "d": condition 1: the result has type int`},
		{"a x d>x<a", "steps.a.failed > 'x'", `step "d": condition 1: at column 16: found no matching overload`},
		{"a x d>x<a", "steps.a.faild > 0", "undefined field 'faild'"},
		{"a x d>x<a", "amount > 0", "undeclared reference to 'amount'"},
		{"a x d>x<a", "steps.x.failed > 0", "it reads step x, which does not come before it"},
		{"a x d>x<a", "steps[context.name].failed > 0", "steps must be followed by a step name"},
		{"a b<a", `steps["z"].result`, `step "b": input: there is no step "z"`},
		{"send-mail b<send-mail", "steps.send-mail.result", `write steps["send-mail"]`},
		{"a b<a", `timestamp("soon")`, "soon"},
		{"a b<a c<b", "has(steps.a.result.x) ? steps.b.failed > 0.5 : context", ""},
	} {
		steps := parseSteps(c.graph)
		if last := &steps[len(steps)-1]; last.Decide != nil {
			last.Decide[0].When = c.expression
		} else {
			last.Input = model.Expression(c.expression)
		}
		if err := ValidateSteps(steps); c.expectedErr == "" {
			assert.NoError(t, err, "%s with %s", c.graph, c.expression)
		} else {
			assert.ErrorContains(t, err, c.expectedErr, "%s with %s", c.graph, c.expression)
		}
	}
}
