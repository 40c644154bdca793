package fault_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

func explode() int { panic("oops") }

func TestPanicBecomesAnErrorWithItsOwnStack(t *testing.T) {
	_, call := fault.Call(func(int) int { return explode() }, 0, fault.Sink(nil))
	_, callErr := fault.CallErr(func(int) (int, error) { return explode(), nil }, 0, fault.Sink(nil))
	_, call0 := fault.Call0(explode, fault.Sink(nil))
	for _, err := range []error{call, callErr, call0, fault.Contain(func() { explode() })} {
		if p, ok := errors.AsType[*exec.PanicError](err); !ok || p.Value != "oops" || !bytes.Contains(p.Stack, []byte("explode")) {
			t.Errorf("got %v", err)
		}
	}
}

func TestResultsPassThrough(t *testing.T) {
	if v, err := fault.Call(func(n int) int { return n + 1 }, 1, fault.Sink(nil)); v != 2 || err != nil {
		t.Errorf("Call gave %v, %v", v, err)
	}
	if v, err := fault.CallErr(func(n int) (int, error) { return n, io.EOF }, 1, fault.Sink(nil)); v != 1 || !errors.Is(err, io.EOF) {
		t.Errorf("CallErr gave %v, %v", v, err)
	}
}

type progressError struct{ error }

func (e progressError) Unwrap() error             { return e.error }
func (progressError) WithCause(cause error) error { return progressError{cause} }

// A listError cannot be compared with ==.
type listError []error

func (listError) Error() string     { return "several" }
func (e listError) Unwrap() []error { return e }

func TestOnlyAStopAndNothingWorseIsStopped(t *testing.T) {
	wrapped := fmt.Errorf("reading: %w", exec.ErrStopped)
	for _, err := range []error{exec.ErrStopped, wrapped, errors.Join(wrapped, exec.ErrStopped), progressError{wrapped}} {
		if !fault.IsStopped(err) {
			t.Errorf("%q is not stopped", err)
		}
	}
	mixed := errors.Join(exec.ErrStopped, io.EOF)
	for _, err := range []error{
		nil, io.EOF, context.Canceled, mixed, fmt.Errorf("reading: %w", mixed), listError{},
		&exec.PanicError{Value: exec.ErrStopped},
	} {
		if fault.IsStopped(err) {
			t.Errorf("%q is stopped", err)
		}
	}
}

func TestOutcomeIsStoppedOnlyIfTheErrorReportsAStop(t *testing.T) {
	cancelled := func(cause error) context.Context {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(cause)
		return ctx
	}
	joined := errors.Join(io.EOF, io.ErrClosedPipe)
	for name, c := range map[string]struct {
		ctx  context.Context
		err  error
		want exec.Channel
	}{
		"Value":             {cancelled(nil), nil, exec.Value},
		"Failure":           {cancelled(nil), io.EOF, exec.Error},
		"ErrStopped":        {t.Context(), exec.ErrStopped, exec.Stopped},
		"Progress":          {t.Context(), progressError{exec.ErrStopped}, exec.Error},
		"OwnContext":        {cancelled(io.EOF), context.Canceled, exec.Stopped},
		"OtherContext":      {t.Context(), context.Canceled, exec.Error},
		"Cause":             {cancelled(io.EOF), io.EOF, exec.Stopped},
		"JoinedCause":       {cancelled(joined), joined, exec.Stopped},
		"UncomparableCause": {cancelled(listError{io.EOF}), listError{io.ErrClosedPipe}, exec.Error},
	} {
		t.Run(name, func(t *testing.T) {
			if got := fault.Outcome(1, c.err, fault.StopOfContext(c.ctx).Inspect(c.err)); got.Channel != c.want || (got.Value == 1) != (c.want == exec.Value) {
				t.Errorf("got %+v, want %v", got, c.want)
			}
		})
	}
}
