package service

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/rondo/rondo/internal/expr"
	"github.com/rondo/rondo/internal/model"
)

// deriveKeys computes the key, bizNo and idempotent id that the valid submission s lacks, from the expressions of its
// function. A failing key expression rejects an ordinary submit. A failure report is never rejected: it gets a fallback
// value, and warning describes the failure.
func (g *Group) deriveKeys(s *model.Submission) (warning string, err error) {
	settings, hasExpressions := g.driver.Catalog().Keyed[s.Function]
	if !hasExpressions && !s.Report {
		return "", nil
	}
	s.Failure = model.SanitizeText(s.Failure)
	getArgs := sync.OnceValue(func() expr.Args { return expr.ParseArgs(s.Payload) })
	deriveKey := func(key *string, field string, expression *string, fallback string) (err error) {
		if *key != "" || model.OrZero(expression) == "" {
			return nil
		}
		value, err := g.keyCache.Evaluate(field, *expression, getArgs())
		if err == nil {
			*key = value
		} else {
			warning = model.SanitizeText(fmt.Sprintf("the %s expression of scene %q failed, so a report has %s: %v",
				field, s.Function, fallback, err))
		}
		return err
	}
	const hashFallback = "the hash of its arguments"
	if s.Key == "" {
		s.KeyExpression = model.OrZero(settings.Key)
	}
	if err := deriveKey(&s.Key, "key", settings.Key, hashFallback); err != nil && !s.Report {
		return "", model.Invalid.Errorf("the key expression of function %q, %s, failed on the payload: %v",
			s.Function, *settings.Key, model.SanitizeText(err.Error()))
	} else if err != nil {
		s.Key = getArgs().Hash()
	}
	if !s.Report {
		return "", nil
	}
	_ = deriveKey(&s.BizNo, "bizNo", settings.BizNo, "none")
	_ = deriveKey(&s.IdempotentID, "idempotentId", settings.IdempotentID, hashFallback)
	// A debounced scene gets no default id: a report that repeats an earlier payload must still replace the pending one.
	if s.IdempotentID == "" && model.OrZero(settings.Debounce) == 0 {
		s.IdempotentID = getArgs().Hash()
	}
	return warning, nil
}

// validateExpression returns an error for field unless compile accepts source. It accepts "".
func validateExpression[T any](field, source string, compile func(string) (T, error)) error {
	if source == "" {
		return nil
	}
	if _, err := compile(source); err != nil {
		return model.NewFieldError(field, "%v", err)
	}
	return nil
}

func validateKeyExpression(field string, source *string) error {
	return validateExpression(field, model.OrZero(source), expr.CompileKey)
}

func validateTriggerExpressions(t *model.MessageTrigger) error {
	return cmp.Or(
		validateExpression("when", t.When, expr.CompileMessageFilter),
		validateExpression("idempotentId", t.IdempotentID, expr.CompileMessageKey),
		validateExpression("key", t.Key, expr.CompileMessageKey),
		validateExpression("bizNo", t.BizNo, expr.CompileMessageKey),
	)
}
