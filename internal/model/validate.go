package model

import (
	"cmp"
	"slices"
	"strings"
)

// Unless noted otherwise, each function in this file returns a [FieldError] or nil.

// validateEntryName validates the name field of a definition. It accepts any Unicode normalization form, because the
// service calls [Manifest.NormalizeNames] before it stores the definition.
func validateEntryName(kind, name string) error {
	return wrapFieldError("name", ValidateName(kind, NormalizeName(name)))
}

// validateOptionalName validates a field that refers to a definition of the given kind by name. It accepts "".
func validateOptionalName(field, kind, name string) error {
	if name == "" {
		return nil
	}
	return wrapFieldError(field, ValidateName(kind, NormalizeName(name)))
}

// rejectIfSet returns an error if isSet is true. appliesTo describes the kinds of definition that have field.
func rejectIfSet(field string, isSet bool, appliesTo string) error {
	if isSet {
		return NewFieldError(field, "only %s has this setting", appliesTo)
	}
	return nil
}

// wrapFieldError converts err to a [FieldError] for field. It returns nil if err is nil.
func wrapFieldError(field string, err error) error {
	if err == nil {
		return nil
	}
	return NewFieldError(field, "%v", err)
}

// validateRange rejects a value outside [minValue, maxValue]. It accepts nil, which is an unset field.
func validateRange[T cmp.Ordered](field string, value *T, minValue, maxValue T) error {
	if value != nil && (*value < minValue || *value > maxValue) {
		return NewFieldError(field, "the value is %v, but must be from %v to %v", *value, minValue, maxValue)
	}
	return nil
}

// validateEnum rejects a value that is not in choices. It accepts "", which is an unset field.
func validateEnum[T ~string](field string, value T, choices ...T) error {
	if value == "" {
		return nil
	}
	return validateRequiredEnum(field, value, choices...)
}

// validateRequiredEnum is like [validateEnum], but rejects "".
func validateRequiredEnum[T ~string](field string, value T, choices ...T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	if value == "" {
		return NewFieldError(field, "it is missing: use one of %s", strings.Join(names, ", "))
	}
	return wrapFieldError(field, ValidateChoice(string(value), names))
}

// ValidateChoice returns an [Invalid] error, with a suggestion if there is one, unless value is in choices.
func ValidateChoice(value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return Invalid.Errorf("%.100q is unknown%s The choices are: %s",
		value, SuggestNearest(value, choices), strings.Join(choices, ", "))
}
