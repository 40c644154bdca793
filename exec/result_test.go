package exec_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/coio-go/senders/exec"
)

func TestChannelsHaveNames(t *testing.T) {
	if got := fmt.Sprint(exec.Value, exec.Error, exec.Stopped, exec.Channel(7)); got != "value error stopped Channel(7)" {
		t.Error(got)
	}
}

func TestGetTurnsStoppedIntoErrStopped(t *testing.T) {
	for i, want := range []error{nil, errors.ErrUnsupported, exec.ErrStopped} {
		if v, err := results[i].Get(); v != results[i].Value || !errors.Is(err, want) {
			t.Errorf("%v: got %v, %v", results[i].Channel, v, err)
		}
	}
}
