package httpapi

import (
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// RevisionInput holds the header that makes an update conditional on a revision. It is exported for huma's reflection.
type RevisionInput struct {
	IfMatch string `header:"If-Match" doc:"The expected current revision of the definition. A mismatch returns status 409."`
}

// resolveRevision returns the expected revision from If-Match or from field, the request's revision field. It returns
// "" if neither is set, and an error if they differ.
func (in *RevisionInput) resolveRevision(field *string) (string, error) {
	header := strings.Trim(in.IfMatch, `"`)
	switch {
	case in.IfMatch != "" && (header == "" || strings.ContainsAny(header, `",`)):
		return "", model.NewFieldError("If-Match", "%.60q is not a single revision", in.IfMatch)
	case field == nil:
		return header, nil
	case *field == "":
		return "", model.NewFieldError("revision", "the value is empty: omit it to change the definition unconditionally")
	case header != "" && header != *field:
		return "", model.NewFieldError("revision", "%.40q differs from %.40q in If-Match", *field, header)
	}
	return *field, nil
}
