package api

import (
	"errors"
	"net/http"

	"github.com/rondo/rondo/internal/model"
)

// Problem is the body of every error response, in the format of RFC 9457.
type Problem struct {
	Type   string     `json:"type" doc:"The prefix urn:rondo:problem: followed by the code."`
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Detail string     `json:"detail"`
	Code   model.Code `json:"code" doc:"The class of the error. Codes do not change between releases."`
}

var httpStatusByCode = map[model.Code]int{
	model.Invalid:      http.StatusBadRequest,
	model.TooLarge:     http.StatusRequestEntityTooLarge,
	model.NotFound:     http.StatusNotFound,
	model.Conflict:     http.StatusConflict,
	model.Unauthorized: http.StatusUnauthorized,
	model.Forbidden:    http.StatusForbidden,
	model.Overloaded:   http.StatusTooManyRequests,
	model.NoSpace:      http.StatusInsufficientStorage,
	model.Unavailable:  http.StatusServiceUnavailable,
	model.Internal:     http.StatusInternalServerError,
}

// GetHTTPStatus returns the HTTP status for an error code.
func GetHTTPStatus(code model.Code) int { return httpStatusByCode[code] }

// GetErrorCode returns the error code for an HTTP status.
func GetErrorCode(status int) model.Code {
	for code, codeStatus := range httpStatusByCode {
		if codeStatus == status {
			return code
		}
	}
	if status < http.StatusInternalServerError {
		return model.Invalid
	}
	return model.Internal
}

// FormatProblemType returns the value of [Problem.Type] for an error code.
func FormatProblemType(code model.Code) string { return "urn:rondo:problem:" + string(code) }

// NewProblem returns the document for err.
func NewProblem(err error) *Problem {
	code := model.GetErrorCode(err)
	status := GetHTTPStatus(code)
	if _, isReused := errors.AsType[model.ReusedKeyError](err); isReused {
		status = http.StatusUnprocessableEntity
	}
	return &Problem{
		Type: FormatProblemType(code), Title: http.StatusText(status), Status: status, Detail: err.Error(), Code: code,
	}
}

func (p *Problem) Error() string { return p.Detail }

// Unwrap returns p.Code, so that [errors.Is] matches the problem against an error class.
func (p *Problem) Unwrap() error { return p.Code }

// GetStatus implements huma.StatusError, which sets the status of the response.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter, which sets the media type of the response.
func (p *Problem) ContentType(string) string { return "application/problem+json" }
