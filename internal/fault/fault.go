// Package fault gives errors the kind that decides the program's exit status.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// A Kind is a class of failure. Its value is the exit status.
type Kind int

// The kinds. Scripts depend on these numbers.
const (
	None        Kind = 0
	FellShort   Kind = 1
	Usage       Kind = 2
	Unreachable Kind = 3
	OverBudget  Kind = 4
	Interrupted Kind = 130
)

type kindError struct {
	error
	kind Kind
}

func (e kindError) Unwrap() error { return e.error }

// Errorf formats an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return k.Wrap(fmt.Errorf(format, args...))
}

// Wrap gives err this kind, in place of any that it had. Nil stays nil.
func (k Kind) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return kindError{err, k}
}

// KindOf returns the kind of err: Interrupted for a cancellation, FellShort where none was given.
func KindOf(err error) Kind {
	if err == nil {
		return None
	}
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	if kinded, ok := errors.AsType[kindError](err); ok {
		return kinded.kind
	}
	return FellShort
}
