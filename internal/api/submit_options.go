package api

import (
	"cmp"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rondo/rondo/internal/duration"
	"github.com/rondo/rondo/internal/model"
)

// SubmitOptions holds submit options with their durations and times as text, as they appear in a query, a NATS header,
// a CLI flag or an entry of a bulk request. [model.SubmitFields] defines the options.
type SubmitOptions model.SubmitFields[string, string]

// parsedFields has the same fields as [SubmitOptions], at the same indexes.
type parsedFields = model.SubmitFields[time.Duration, model.Time]

// SubmitOption describes one field of [model.SubmitFields] to a textual interface.
type SubmitOption struct {
	// Name is the JSON key and the query parameter, Header the NATS header, and Flag the CLI flag without dashes.
	Name, Header, Flag string
	// Type is "duration", "time", "string" or "int".
	Type string
	// Help is one or more complete sentences.
	Help string
	// IsReportOnly is true if the option is valid only in a report to a scene.
	IsReportOnly bool

	fieldIndex int
}

// AllSubmitOptions lists the submit options in the order of their definition. Callers must not modify it.
var AllSubmitOptions = describeSubmitOptions()

func describeSubmitOptions() (options []SubmitOption) {
	for field := range reflect.TypeFor[parsedFields]().Fields() {
		name := field.Tag.Get("query")
		hyphenated := hyphenateName(name)
		options = append(options, SubmitOption{
			Name:         name,
			Header:       cmp.Or(field.Tag.Get("nats"), http.CanonicalHeaderKey("rondo-"+hyphenated)),
			Flag:         cmp.Or(field.Tag.Get("flag"), hyphenated),
			Type:         strings.ToLower(field.Type.Name()),
			Help:         field.Tag.Get("doc"),
			IsReportOnly: field.Tag.Get("reportOnly") == "true",
			fieldIndex:   field.Index[0],
		})
	}
	return options
}

// hyphenateName converts a name such as runAt to run-at.
func hyphenateName(name string) string {
	var hyphenated strings.Builder
	for _, letter := range name {
		if unicode.IsUpper(letter) {
			hyphenated.WriteByte('-')
		}
		hyphenated.WriteRune(unicode.ToLower(letter))
	}
	return hyphenated.String()
}

// GetSubmitOption returns the option with the given name. It panics if there is none, so name must be a constant.
func GetSubmitOption(name string) *SubmitOption {
	for i := range AllSubmitOptions {
		if AllSubmitOptions[i].Name == name {
			return &AllSubmitOptions[i]
		}
	}
	panic("unknown submit option " + name)
}

// SetValue stores text as the option's value in options. An empty text is ignored.
// Durations and times are stored as given; [SubmitOptions.Parse] validates their syntax.
func (o *SubmitOption) SetValue(options *SubmitOptions, text string) error {
	if text == "" {
		return nil
	}
	field := reflect.ValueOf(options).Elem().Field(o.fieldIndex)
	if !field.CanInt() {
		field.SetString(text)
		return nil
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		return model.NewFieldError(o.Name, "%.40q is not an integer", text)
	}
	field.SetInt(int64(number))
	return nil
}

// Parse converts the options of a submit, or of a report if isReport is true. An error names the invalid option.
// If no option is set, Parse uses no reflection and does not allocate.
func (o *SubmitOptions) Parse(isReport bool) (parsed model.SubmitOptions, err error) {
	if *o != (SubmitOptions{}) {
		parsed.SubmitFields, err = parseSubmitFields(*o)
	}
	parsed.Report = isReport
	return parsed, err
}

// parseSubmitFields receives and returns copies, because reflection would move the caller's values to the heap.
func parseSubmitFields(options SubmitOptions) (parsed parsedFields, err error) {
	source, target := reflect.ValueOf(options), reflect.ValueOf(&parsed).Elem()
	for i := range AllSubmitOptions {
		option := &AllSubmitOptions[i]
		value := source.Field(option.fieldIndex)
		if value.IsZero() {
			continue
		}
		switch field := target.Field(option.fieldIndex).Addr().Interface().(type) {
		case *time.Duration:
			var parsedDuration duration.Duration
			parsedDuration, err = duration.Parse(value.String())
			*field = time.Duration(parsedDuration)
		case *model.Time:
			*field, err = model.ParseTime(value.String())
		case *string:
			*field = value.String()
		case *int:
			*field = int(value.Int())
		}
		if err != nil {
			return parsed, model.NewFieldError(option.Name, "%v", err)
		}
	}
	return parsed, nil
}
