package fairshare

import (
	"fmt"

	"github.com/rondo/rondo/internal/model"
)

// NewOverloadError returns the [model.Overloaded] error for a group that holds usedByGroup of resource and may not
// acquire more. An empty group means the admin token of a node. The error never names another group, because the caller
// may not be allowed to list groups.
func NewOverloadError(resource, group string, usedByGroup int64) error {
	holder := "the admin token"
	if group != "" {
		holder = fmt.Sprintf("group %.100q", group)
	}
	if usedByGroup == 0 {
		return model.Overloaded.Errorf("other groups use the node's capacity for %s, and %s holds none of it; "+
			"the request was not applied: retry later", resource, holder)
	}
	return model.Overloaded.Errorf("%s is over its share of the node's capacity for %s; "+
		"the request was not applied: reduce the concurrent usage", holder, resource)
}
