package functions

import "github.com/rondo/rondo/internal/model"

// Publish publishes the result of each task that succeeds as the body of a NATS message on subject, which a trigger or
// any subscriber can read. The message is stored together with the result, and is delivered at least once. By default
// nothing is published.
//
// A token that has a function scope may not declare this setting.
func Publish(subject string) Setting {
	return editPublish(func(p *model.Publish) { p.Subject = subject })
}

// PublishFailures is like [Publish] for each task that is dead, cancelled or expired. The body of the message is an
// [Ended]. subject must differ from that of [Publish].
func PublishFailures(subject string) Setting {
	return editPublish(func(p *model.Publish) { p.FailureSubject = subject })
}

// PublishConnection sends the messages of [Publish] and [PublishFailures] to the NATS deployment that an admin has
// defined as the connection name. The default is the embedded broker.
//
// Only a token with the role operator or admin may declare this setting.
func PublishConnection(name string) Setting {
	return editPublish(func(p *model.Publish) { p.Connection = name })
}

func editPublish(edit func(*model.Publish)) Setting {
	return Setting{func(s *model.Settings) {
		s.Publish = new(model.OrZero(s.Publish))
		edit(s.Publish)
	}}
}
