package model

import (
	"context"
	"errors"
	"fmt"
)

// Code is the stable class of an [Error], which is the same on every transport. Code implements error, so that
// errors.Is(err, NotFound) works.
type Code string

// The error codes.
const (
	Invalid      Code = "invalid"
	TooLarge     Code = "too_large"
	NotFound     Code = "not_found"
	Conflict     Code = "conflict"
	Unauthorized Code = "unauthorized"
	// Forbidden means that the token is valid, but lacks the permission for the request.
	Forbidden Code = "forbidden"
	// Overloaded means that the request was not applied, and that the caller should retry at a lower rate.
	Overloaded Code = "overloaded"
	// NoSpace means that the request was not applied, because the ledger's disk is nearly full.
	NoSpace Code = "no_space"
	// Unavailable means that the node or its ledger did not respond. The request may or may not have been applied.
	Unavailable Code = "unavailable"
	Internal    Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Errorf returns an [Error] with the code c. The message can quote user input, so it is passed through [SanitizeText].
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Message: SanitizeText(fmt.Sprintf(format, args...))}
}

// Error is an error whose message is intended for the user.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns e.Code.
func (e *Error) Unwrap() error { return e.Code }

// GetErrorCode returns the [Code] in the chain of err. Without one, it returns [Unavailable] for a cancelled context,
// and [Internal] for any other error.
func GetErrorCode(err error) Code {
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	if errors.Is(err, context.Canceled) {
		return Unavailable
	}
	return Internal
}

// FieldError identifies the invalid field of a definition, so that a manifest error can include the field's line.
type FieldError struct {
	Field string
	Err   error
}

// NewFieldError returns a [FieldError] with the code [Invalid].
func NewFieldError(field, format string, args ...any) error {
	return FieldError{Field: field, Err: Invalid.Errorf(format, args...)}
}

func (e FieldError) Error() string { return e.Field + ": " + e.Err.Error() }

func (e FieldError) Unwrap() error { return e.Err }

// EntryError identifies the invalid entry of a manifest.
type EntryError struct {
	Kind, Name string
	Err        error
}

func (e EntryError) Error() string { return fmt.Sprintf("%s %.100q: %v", e.Kind, e.Name, e.Err) }

func (e EntryError) Unwrap() error { return e.Err }
