// Package must unwraps the (value, error) results of calls that a test expects to succeed.
package must

// T is the part of [testing.TB] that an [Assertion] uses.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Assertion fails one test. Like t.Fatalf, it may be used only on the goroutine that runs that test.
type Assertion struct{ t T }

// For returns the Assertion that fails t.
func For(t T) Assertion { return Assertion{t} }

// Get returns value, or fails the test at the caller's line if err is not nil.
func (a Assertion) Get[V any](value V, err error) V {
	a.t.Helper()
	if err != nil {
		a.t.Fatalf("unexpected error: %v", err)
	}
	return value
}
