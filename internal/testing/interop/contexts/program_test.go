package contexts

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/testing/seeded"
)

// A node is one step of a program.
type node struct {
	id   int
	op   string
	kids []*node
	// span is whole hours, and a number of nanoseconds that has one bit, the node's own.
	// So no two chains of spans end at one instant.
	span time.Duration
	key  key

	// What the function of a "go" does, and what others do with its context.
	obeys, fails bool
	derives      bool // it goes on under a child of its context
	firstLook    int  // the hours from its start to the first look at the context
}

type key int

const keys = 2

// The error of a function, and the cause that a context is cancelled with.
type (
	failure      int
	cancellation int
)

func (f failure) Error() string      { return fmt.Sprint("failure of #", int(f)) }
func (c cancellation) Error() string { return fmt.Sprint("cancelled by #", int(c)) }

func (n *node) GoString() string {
	line := fmt.Sprintf("\n%s #%d %v key=%d", n.op, n.id, n.span, n.key)
	if n.op == "go" {
		line += fmt.Sprintf(" obeys=%v fails=%v derives=%v firstLook=%d", n.obeys, n.fails, n.derives, n.firstLook)
	}
	for _, kid := range n.kids {
		line += strings.ReplaceAll(kid.GoString(), "\n", "\n  ")
	}
	return line
}

// programs have a root that says what the caller's context is.
var programs = rapid.Custom(func(t *rapid.T) *node {
	g := &grower{T: t}
	root := g.node(seeded.Pick(g.Dice, "background", "with_value", "with_timeout", "with_cancel"))
	root.span += time.Duration(g.Below(4)) * time.Hour
	root.kids = []*node{g.tree(1 + g.Below(10))}
	return root
})

type grower struct {
	seeded.Dice
	nodes int
}

func (g *grower) node(op string) *node {
	g.nodes++
	return &node{
		id: g.nodes, op: op, span: time.Duration(g.Below(4))*time.Hour + 1<<g.nodes, key: key(g.Below(keys)),
	}
}

func (g *grower) tree(size int) *node {
	if size <= 1 {
		n := g.node("go")
		n.obeys, n.fails, n.derives, n.firstLook = g.OneIn(2), g.OneIn(4), g.OneIn(4), g.Below(2)*g.Below(8)
		return n
	}
	n := g.node(seeded.Pick(g.Dice, "timeout", "timeout", "value", "with_value", "with_timeout", "with_cancel", "all", "all", "all", "sequence"))
	if n.op == "all" || n.op == "sequence" {
		first := 1 + g.Below(size-1)
		n.kids, size = []*node{g.tree(first)}, size-first
	}
	n.kids = append(n.kids, g.tree(size-1))
	return n
}

// derive returns the context that n makes of ctx.
func (r *run) derive(ctx context.Context, n *node) context.Context {
	switch n.op {
	case "value", "with_value":
		return context.WithValue(ctx, n.key, n.id)
	case "timeout", "with_timeout":
		ctx, cancel := context.WithTimeout(ctx, n.span)
		r.atEnd(cancel)
		return ctx
	case "with_cancel":
		ctx, cancel := context.WithCancelCause(ctx)
		time.AfterFunc(n.span, func() { cancel(cancellation(n.id)) })
		return ctx
	}
	return ctx
}

// call is the function of a "go".
func (r *run) call(ctx context.Context, n *node) error {
	if n.derives {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		r.atEnd(cancel)
	}
	r.watch(ctx, n)
	var done <-chan struct{}
	if n.obeys {
		done = ctx.Done()
	}
	select {
	case <-done:
		r.look(ctx, n, "when done")
		return context.Cause(ctx)
	case <-time.After(n.span):
	}
	if n.fails {
		return failure(n.id)
	}
	return nil
}

// plain runs n as a Go programmer would have written it.
func (r *run) plain(ctx context.Context, n *node) error {
	switch n.op {
	case "go":
		return r.call(ctx, n)
	case "sequence":
		if err := r.plain(ctx, n.kids[0]); err != nil {
			return err
		}
		return r.plain(ctx, n.kids[1])
	case "all":
		return r.plainAll(ctx, n.kids)
	}
	return r.plain(r.derive(ctx, n), n.kids[0])
}

// plainAll calls the group's Wait only after a failure, since that cancels its context.
func (r *run) plainAll(outer context.Context, kids []*node) error {
	group, ctx := errgroup.WithContext(outer)
	results := make(chan error)
	for _, kid := range kids {
		group.Go(func() error {
			err := r.plain(ctx, kid)
			results <- err
			return err
		})
	}
	// errgroup drops a failure that comes after a cancellation, where WhenAll ranks it higher.
	var failed bool
	var earliest error
	for range kids {
		err := <-results
		failed = failed || err != nil
		if earliest == nil && err != context.Cause(outer) {
			earliest = err
		}
	}
	if !failed {
		return nil
	}
	return cmp.Or(earliest, group.Wait())
}

type sender = exec.Sender[exec.Unit]

func (r *run) build(n *node) sender {
	kids := make([]sender, len(n.kids))
	for i, kid := range n.kids {
		kids[i] = r.build(kid)
	}
	if r.bug != nil {
		if s := r.bug(n, kids); s != nil {
			return s
		}
	}
	switch n.op {
	case "go":
		return algo.Go(func(ctx context.Context) (exec.Unit, error) { return exec.Unit{}, r.call(ctx, n) })
	case "sequence":
		return algo.Sequence(kids[0], kids[1])
	case "all":
		return algo.Void(algo.WhenAll(kids...))
	case "timeout":
		return algo.Timeout(kids[0], n.span)
	case "value":
		return algo.WithValue(kids[0], n.key, n.id)
	}
	return algo.WithContext(kids[0], func(ctx context.Context) (context.Context, func()) { return r.derive(ctx, n), nil })
}
