package callbacks

import "github.com/rondo/rondo/internal/model"

// createPublication creates the task that publishes the end of t, if setting has a subject for its state.
func (p *Publisher) createPublication(t *model.Task, setting *model.Publish, lastError string) {
	subject := setting.SelectSubject(t.State)
	if subject == "" || model.IsPublishFunction(t.Function) { // a message about a message would loop forever
		return
	}
	publication := &model.Publication{
		Subject: subject, Function: t.Function, TaskID: t.ID.String(), State: t.State.String(), Depth: t.Depth + 1,
		ResultError: t.ResultError(),
	}
	if t.State != model.Succeeded {
		publication.Body = encodePayload(newTaskCompletion(t, lastError))
	} else if len(t.Result) > 0 {
		publication.Body = t.Result
	}
	p.tasks.CreateGenerated(&model.Task{
		Function: setting.FunctionName(), Kind: model.PublicationTask, Payload: encodePayload(publication),
		ScheduledAt: p.cycle.Now, BizNo: t.BizNo, Trace: t.Trace, Depth: publication.Depth,
	})
}
