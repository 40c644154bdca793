package sim

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/coio-go/senders/exec"
)

// The environment variables of [Test].
const (
	countVariable = "SIM_SEEDS"
	firstVariable = "SIM_FIRST"
)

// Test runs body with the seeds from 1 to seeds, and at the first that fails, ends
// the test with the error and the command that replays it.
//
// The environment variables SIM_SEEDS and SIM_FIRST override the count and the
// first seed. If SIM_SEEDS is 1, the trace goes to the test's output, unless opts
// has a place for it.
func Test(tb testing.TB, seeds int, opts Options, body exec.Sender[exec.Unit]) {
	tb.Helper()
	count, first := setting(tb, countVariable, uint64(max(seeds, 0))), setting(tb, firstVariable, 1)
	if count == 0 {
		tb.Fatal("sim: there are no seeds to try")
	}
	if os.Getenv(countVariable) == "1" && opts.Trace == nil {
		opts.Trace = tb.Output()
	}
	failedBefore := tb.Failed()
	for i := range count {
		seed := first + i
		_, err := Run(seed, opts, body)
		if err != nil {
			tb.Error(err)
		}
		if err != nil || tb.Failed() && !failedBefore {
			tb.Fatalf("to replay seed %d with its trace:\n\t%s=%d %s=1 go test -run '%s'",
				seed, firstVariable, seed, countVariable, runPattern(tb.Name()))
		}
	}
}

func setting(tb testing.TB, variable string, otherwise uint64) uint64 {
	tb.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		tb.Fatalf("sim: %s: %v", variable, err)
	}
	return n
}

// runPattern returns what selects only the named test, for use in single quotes.
func runPattern(name string) string {
	return "^" + strings.NewReplacer("/", "$/^", "'", ".").Replace(regexp.QuoteMeta(name)) + "$"
}
