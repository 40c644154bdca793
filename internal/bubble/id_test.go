package bubble_test

import (
	"context"
	"runtime/pprof"
	"testing"
	"testing/synctest"

	"github.com/coio-go/senders/internal/bubble"
)

func TestALabelIsNotTakenForABubble(t *testing.T) {
	pprof.Do(t.Context(), pprof.Labels("job", "synctest bubble 7"), func(context.Context) {
		if id := bubble.ID(); id != 0 {
			t.Errorf("outside a bubble, the ID is %d", id)
		}
		synctest.Test(t, func(t *testing.T) {
			if bubble.ID() == 0 {
				t.Error("inside a bubble, the ID is zero")
			}
		})
	})
}
