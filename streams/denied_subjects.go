package streams

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// The subjects in this file are the exceptions to a grant of [AllSubjects]. Denying them protects nothing, because they
// lead nowhere. It makes the client report a "Permissions Violation", instead of waiting for a message or a reply.

var internalSubjects = []string{
	RequestPrefix + ">", DeliveryPrefix + ">", pullInboxPrefix + ">", BrokerAPIPrefix + ">", "$SYS.>",
	"rondo.*.work.>", "rondo.*.deliver-to.>", "rondo.*.refill.>",
}

// ListDeniedPublishSubjects returns subjects on which caller may not publish.
func ListDeniedPublishSubjects(caller model.Caller) []string {
	denied := slices.Concat(internalSubjects, []string{
		"rondo.*.deliver.>", "rondo.*.events.>", "rondo.*.owner",
		"rondo.*.invoke.>", "rondo.*.tasks.>", "rondo.*.broadcast.>",
	})
	for _, verb := range []string{"CREATE", "UPDATE", "DELETE", "PURGE", "MSG", "SNAPSHOT", "RESTORE"} {
		denied = append(denied, "$JS.API.STREAM."+verb+".>")
	}
	for _, op := range allOperations {
		if !caller.HasPermission(op.GetRequiredPermission()) {
			denied = append(denied, FormatRequestSubject("*", op))
		}
	}
	if !caller.HasPermission(model.PermissionRead) {
		denied = append(denied, eventConsumerSubjects...)
	}
	if !caller.HasPermission(model.PermissionRead | model.PermissionWork) {
		denied = append(denied, "$JS.>")
	}
	if !caller.HasPermission(model.PermissionWork) {
		denied = append(denied, taskPullSubjects)
	}
	return denied
}

// ListDeniedSubscribeSubjects returns subjects to which caller may not subscribe.
func ListDeniedSubscribeSubjects(caller model.Caller) []string {
	denied := slices.Concat(internalSubjects, []string{"$JS.>", "rondo.*.sdk.>", AllSubmits, AllReports, AllTriggers})
	if !caller.HasPermission(model.PermissionRead) {
		denied = append(denied, "rondo.*.events.>")
	}
	if !caller.HasPermission(model.PermissionWork) {
		denied = append(denied, "rondo.*.deliver.>", "rondo.*.invoke.>")
	}
	return denied
}
