package task

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
	"github.com/coio-go/senders/internal/loop"
)

// SetName names the task in a [Dump], and in profiles by the label "task".
// Tasks that it awaits directly are part of it there, unless they set a name.
func (t *Task) SetName(name string) {
	t.mustBeActive()
	t.name = name
	t.fiber.relabel()
}

// relabel gives the coroutine the label of its innermost named task.
func (f *fiber) relabel() {
	ctx := context.Background()
	if name := f.name(); name != "" {
		ctx = pprof.WithLabels(ctx, pprof.Labels("task", name))
	}
	pprof.SetGoroutineLabels(ctx)
	f.relabelled = true
}

func (f *fiber) name() (name string) {
	for t := &f.root; t != nil; t = t.child {
		if t.name != "" {
			name = t.name
		}
	}
	return name
}

// An Info describes a suspended task.
type Info struct {
	// Name is from [Task.SetName], or else is that of the body's function.
	Name string
	// Awaiting describes the sender, by its String method if it has one.
	Awaiting string
	// Stack has the calls that led to the await, innermost first.
	Stack []runtime.Frame
}

// String returns i in the manner of a goroutine's stack trace.
func (i Info) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "task %q awaits %s\n", i.Name, i.Awaiting)
	for _, frame := range i.Stack {
		fmt.Fprintf(&b, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
	return b.String()
}

// Dump hops to c and sends a description of each task that is live there. The
// tasks keep no record for it, so it costs nothing until it is run.
//
// It completes as c's Schedule does, and so needs a consumer that is not
// blocked. For one that is, see [backend.WithStallReport].
func Dump(c *backend.Context) exec.Sender[[]Info] {
	return algo.Then(c.Scheduler().Schedule(), func(exec.Unit) []Info {
		p := poolOf(loop.Of(c.Scheduler()))
		infos := make([]Info, p.live)
		// Only a goroutine can cheaply see its own stack, so each is woken to look.
		for i, f := range p.fibers[:p.live] {
			f.report = &infos[i]
			f.co.Resume(p.consumerUnlocked())
		}
		return infos
	})
}

// maxFrames bounds the stack in an Info.
const maxFrames = 64

// describeSelf fills in f.report, on the fiber, and yields again for as long as
// that is all that it is resumed for.
func describeSelf[T any](f *fiber, awaited exec.Sender[T]) {
	for ; f.report != nil; f.co.Yield() {
		info := f.report
		f.report = nil
		info.Awaiting, info.Stack, info.Name = describe.Sender(awaited), callers(), f.name()
		if info.Name == "" && len(info.Stack) > 0 {
			info.Name = info.Stack[len(info.Stack)-1].Function
		}
	}
}

// callers returns the caller's stack without this package's own frames.
func callers() (stack []runtime.Frame) {
	var counters [maxFrames]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(1, counters[:])])
	self, more := frames.Next()
	own := strings.TrimSuffix(self.Function, "callers")
	for more {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function == own+"(*fiber).runJobs" {
			break
		} else if !strings.HasPrefix(frame.Function, own) {
			stack = append(stack, frame)
		}
	}
	return stack
}
