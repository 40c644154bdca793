package exec_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/coio-go/senders/exec"
)

func TestErrStoppedMatchesCanceledOneWay(t *testing.T) {
	if !errors.Is(exec.ErrStopped, context.Canceled) {
		t.Errorf("%q does not match context.Canceled", exec.ErrStopped)
	}
	if errors.Is(context.Canceled, exec.ErrStopped) || errors.Is(exec.ErrStopped, context.DeadlineExceeded) {
		t.Errorf("%q matches too much", exec.ErrStopped)
	}
}

func TestPanicErrorShowsItsValueAndStack(t *testing.T) {
	err := &exec.PanicError{Value: 42, Stack: []byte("main.go:7")}
	if text := err.Error(); !strings.Contains(text, "panic: 42") || !strings.Contains(text, "main.go:7") {
		t.Error(text)
	}
	if err.Unwrap() != nil || !errors.Is(&exec.PanicError{Value: io.EOF}, io.EOF) {
		t.Error("it does not unwrap to just a value that is an error")
	}
}
