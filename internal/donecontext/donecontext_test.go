package donecontext_test

import (
	"context"
	"errors"
	"testing"

	"github.com/coio-go/senders/internal/donecontext"
)

func TestAContextHasAnErrorAsSoonAsItIsDone(t *testing.T) {
	done := make(chan struct{})
	early := donecontext.New(t.Context(), done)
	close(done)
	child, cancel := context.WithCancel(early)
	defer cancel()
	if !errors.Is(child.Err(), context.Canceled) {
		t.Errorf("got %v", child.Err())
	}
}
