package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/workflows"
)

const (
	// boxWidth and boxHeight must match the rect in templates/graph.html.
	boxWidth, boxHeight = 200, 54
	columnPitch         = boxWidth + 28
	rowPitch            = boxHeight + 56
	margin              = 8
	// maxWaypoints bounds the vertices that are added for edges which cross rows. Further edges are drawn without
	// waypoints.
	maxWaypoints = 1000
)

// graph is the top-to-bottom SVG layout of a workflow's steps.
type graph struct {
	Width, Height int
	Boxes         []stepBox
	Edges         []edge
}

type stepBox struct {
	X, Y                     int
	Name, Detail, State, URL string
	// Tooltip contains Name and Detail without truncation.
	Tooltip    string
	IsDecision bool
	// Line is the line of the step's first problem in the workflow editor, or 0.
	Line int
}

// addProblem marks the step as invalid. Its detail becomes the first problem, and its tooltip lists all of them.
func (b *stepBox) addProblem(problem api.StepProblem) {
	if b.Line == 0 {
		b.State, b.Line, b.Tooltip = "failed", problem.Line, b.Name
		b.Detail = truncateToWidth(fmt.Sprintf("line %d: %s", problem.Line, problem.Message), 29)
	}
	b.Tooltip += fmt.Sprintf("\nLine %d: %s", problem.Line, problem.Message)
}

type edge struct {
	Path, Label, Tooltip string
	X, Y                 int
	// IsSkipped is set if the run did not follow this edge.
	IsSkipped bool
}

// vertex is the position of a step, or of a waypoint at which an edge crosses a row.
type vertex struct {
	row, x       int
	predecessors []*vertex
}

// newDefinitionGraph returns the graph of steps that have not run, or nil if there are none.
func newDefinitionGraph(r *request, definitions []model.Step) *graph {
	if len(definitions) == 0 {
		return nil
	}
	steps := make([]api.RunStep, len(definitions))
	for index, s := range definitions {
		steps[index].Step = s
	}
	return newGraph(r, steps)
}

// newGraph places each of steps one row below its lowest dependency, and connects them with edges.
func newGraph(r *request, steps []api.RunStep) *graph {
	definitions := make([]model.Step, len(steps))
	for index := range steps {
		definitions[index] = steps[index].Step
	}
	stepGraph := workflows.NewPartialGraph(definitions)
	l, vertices := new(graphLayout), make([]*vertex, len(steps))
	type edgeRoute struct {
		from, to int
		path     []*vertex
	}
	var routes []edgeRoute
	for index, dependencies := range stepGraph.Steps() {
		row := 0
		for _, dependency := range dependencies {
			row = max(row, vertices[dependency].row+1)
		}
		vertices[index] = l.addVertex(row)
		for _, dependency := range slices.Compact(slices.Sorted(slices.Values(dependencies))) {
			routes = append(routes, edgeRoute{dependency, index, l.connectVertices(vertices[dependency], vertices[index])})
		}
	}
	g := l.arrangeRows()
	for index, v := range vertices {
		g.Boxes = append(g.Boxes, newStepBox(r, &steps[index], v))
	}
	for _, route := range routes {
		g.Edges = append(g.Edges, newEdge(&steps[route.from], &steps[route.to], route.path))
	}
	return g
}

type graphLayout struct {
	rows          [][]*vertex
	waypointCount int
}

func (l *graphLayout) addVertex(row int) *vertex {
	if row == len(l.rows) {
		l.rows = append(l.rows, nil)
	}
	v := &vertex{row: row}
	l.rows[row] = append(l.rows[row], v)
	return v
}

// connectVertices adds a waypoint to each row between from and to, and returns the vertices of the edge, including both
// ends.
func (l *graphLayout) connectVertices(from, to *vertex) []*vertex {
	path := []*vertex{from}
	for row := from.row + 1; row < to.row && l.waypointCount < maxWaypoints; row++ {
		l.waypointCount++
		path = append(path, l.addVertex(row))
	}
	path = append(path, to)
	for i, v := range path[1:] {
		v.predecessors = append(v.predecessors, path[i])
	}
	return path
}

// arrangeRows sets the x coordinate of each vertex, and returns an empty graph of the required size. It centers each
// row, and sorts it by the mean x coordinate of each vertex's predecessors to reduce edge crossings.
func (l *graphLayout) arrangeRows() *graph {
	maxRowLength := len(slices.MaxFunc(l.rows, func(a, b []*vertex) int { return len(a) - len(b) }))
	g := &graph{
		Width:  maxRowLength*columnPitch - columnPitch + boxWidth + 2*margin,
		Height: getRowTop(len(l.rows)-1) + boxHeight + margin,
	}
	getMeanPredecessorX := func(v *vertex) (sum int) {
		for _, predecessor := range v.predecessors {
			sum += predecessor.x
		}
		return sum / max(1, len(v.predecessors))
	}
	for _, row := range l.rows {
		slices.SortStableFunc(
			row,
			func(a, b *vertex) int { return cmp.Compare(getMeanPredecessorX(a), getMeanPredecessorX(b)) },
		)
		for i, v := range row {
			v.x = g.Width/2 + (2*i-len(row)+1)*columnPitch/2
		}
	}
	return g
}

func getRowTop(row int) int { return margin + row*rowPitch }

func newStepBox(r *request, s *api.RunStep, v *vertex) stepBox {
	b := stepBox{X: v.x - boxWidth/2, Y: getRowTop(v.row), State: s.State, IsDecision: len(s.Decide) > 0}
	b.Name = truncateToWidth(s.Name, 25)
	target := newStepTargetCell(r, s)
	if b.URL, b.Detail = target.URL, target.Text; s.State != "" {
		b.Detail = s.State + " · " + b.Detail
	}
	b.Tooltip = strings.TrimSuffix(s.Name+": "+b.Detail+", "+s.DescribeCondition(), ", ")
	if s.IfRun != "" && len(s.After) == 0 && s.StartedAt.IsZero() { // no edge shows the condition
		b.Detail = s.DescribeCondition()
	}
	b.Detail = truncateToWidth(b.Detail, 32)
	return b
}

// newEdge draws a curve through the vertices of path, and labels it with the condition if from is a decision or
// to is a failure step.
func newEdge(from, to *api.RunStep, path []*vertex) edge {
	e := edge{IsSkipped: from.State == "skipped" || to.State == "skipped"}
	x, y := path[0].x, getRowTop(path[0].row)+boxHeight
	e.Path = fmt.Sprintf("M%d %d", x, y)
	for i, v := range path[1:] {
		middle := (y + getRowTop(v.row)) / 2
		if e.Path += fmt.Sprintf("C%d %d %d %d %d %d", x, middle, v.x, middle, v.x, getRowTop(v.row)-2); i == 0 {
			e.X, e.Y = (x+3*v.x)/4+(v.x-x)/8, middle+8
		}
		if x, y = v.x, getRowTop(v.row)+boxHeight; i < len(path)-2 {
			e.Path += fmt.Sprint("V", y)
		}
	}
	if i := slices.IndexFunc(from.Decide, func(b model.Branch) bool { return b.Then == to.Name }); i >= 0 {
		e.Tooltip = cmp.Or(from.Decide[i].When, "otherwise")
		e.Label = truncateToWidth(e.Tooltip, 30)
		e.IsSkipped = e.IsSkipped || from.Result != nil && string(from.Result) != `"`+to.Name+`"`
	}
	switch {
	case slices.Contains(to.IfFailed, from.Name):
		e.Label, e.Tooltip = "if failed", to.DescribeCondition()
	case slices.Contains(to.IfTimedOut, from.Name):
		e.Label, e.Tooltip = "if timed out", to.DescribeCondition()
	case to.IfRun != "":
		e.Label, e.Tooltip = to.DescribeCondition(), to.DescribeCondition()
	}
	return e
}
