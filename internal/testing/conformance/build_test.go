package conformance

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/testing/model"
	"github.com/coio-go/senders/task"
)

// tick is the model's unit of time.
const tick = 50 * time.Microsecond

type sender = exec.Sender[*resource]

// A host is what a tree runs on.
type host interface {
	scheduler(k int) exec.Scheduler
	leaf(*model.Node) exec.Sender[int64]
	pop(queue int) exec.Sender[int64]
	log(format string, args ...any)
	// mustBeOn reports a fault if it can tell that the caller is not on sch.
	mustBeOn(sch exec.Scheduler)
}

// A builder makes the library's senders out of the model's nodes.
type builder struct {
	ledger
	host   host
	tokens [model.Tokens]env.StopSource
	wrap   func(sender) sender // if set, it is applied to every node's sender

	built  map[*model.Node]sender
	splits map[*model.Node]exec.Sender[int64]
	rounds []*atomic.Int64

	unowned sync.WaitGroup // the shared trees that are running, which the root does not wait for
}

func newBuilder(h host) *builder {
	return &builder{
		log: h.log, host: h,
		built: map[*model.Node]sender{}, splits: map[*model.Node]exec.Sender[int64]{},
	}
}

// build returns one sender for each node, however often the node appears.
func (b *builder) build(n *model.Node) sender {
	if s, ok := b.built[n]; ok {
		return s
	}
	kids := make([]sender, len(n.Kids))
	for i, kid := range n.Kids {
		kids[i] = b.build(kid)
	}
	s := b.assemble(n, kids)
	if b.wrap != nil {
		s = b.wrap(s)
	}
	b.built[n] = s
	return s
}

func (b *builder) assemble(n *model.Node, kids []sender) sender {
	mint := b.account()
	constant := func(v int64) func(exec.Unit) *resource { return func(exec.Unit) *resource { return mint(v) } }
	sch := b.host.scheduler(n.Sched)

	switch n.Op {
	case "just":
		return algo.Then(algo.Just(n.N), mint)
	case "just_error":
		return algo.JustError[*resource](code{n: n.N})
	case "just_stopped":
		return algo.JustStopped[*resource]()
	case "read_scheduler":
		return algo.Then(algo.ReadStartScheduler(), func(sch exec.Scheduler) *resource { return mint(int64(b.number(sch))) })
	case "read_stop_requested":
		return algo.Then(algo.ReadStopToken(), func(t env.StopToken) *resource { return mint(truth(t.StopRequested())) })
	case "leaf":
		return algo.Then(b.host.leaf(n), mint)
	case "pop":
		// Opaque, so that Select starts it as the model does, and does not just try it.
		return algo.Then(opaque(b.host.pop(n.Token)), mint)

	case "then":
		if n.Mode == "return" || returnsError(n) {
			return algo.ThenErr(kids[0], func(v *resource) (*resource, error) {
				if err := b.call(n, v.take()); err != nil {
					return nil, err
				}
				return mint(v.n + n.N), nil
			})
		}
		return algo.Then(kids[0], b.function(n))
	case "upon_error":
		if returnsError(n) {
			return algo.LetError(kids[0], func(err error) sender { return b.second(n, codeOf(err), nil) })
		}
		return algo.UponError(kids[0], func(err error) *resource {
			must(b.call(n, codeOf(err)))
			return mint(codeOf(err) + n.N)
		})
	case "upon_stopped":
		if returnsError(n) {
			return algo.LetStopped(kids[0], func() sender { return b.second(n, "-", nil) })
		}
		return algo.UponStopped(kids[0], func() *resource { must(b.call(n, "-")); return mint(n.N) })
	case "let_value":
		return algo.LetValue(kids[0], func(v *resource) sender { return b.second(n, v.take(), kids[1]) })
	case "let_error":
		return algo.LetError(kids[0], func(err error) sender { return b.second(n, codeOf(err), kids[1]) })
	case "let_stopped":
		return algo.LetStopped(kids[0], func() sender { return b.second(n, "-", kids[1]) })
	case "sequence":
		return algo.Sequence(kids[0], kids[1])
	case "stopped_as_error":
		return algo.StoppedAsError(kids[0], code{n: n.N})
	case "stopped_as_optional":
		return algo.Then(algo.StoppedAsOptional(kids[0]), func(o algo.Optional[*resource]) *resource {
			if !o.OK {
				return mint(0)
			}
			return mint(2*o.Value.take() + 1)
		})
	case "finally":
		return unshieldedFinally(kids[0], kids[1])
	case "shielded_finally":
		return algo.Finally(kids[0], algo.Void(kids[1]))

	case "unstoppable":
		return algo.Unstoppable(kids[0])
	case "stop_when":
		return algo.StopWhen(kids[0], b.tokens[n.Token].Token())

	case "schedule":
		return algo.Then(sch.Schedule(), constant(int64(n.Sched)))
	case "starts_on":
		return algo.StartsOn(sch, kids[0])
	case "continues_on":
		return algo.ContinuesOn(kids[0], sch)
	case "on":
		return algo.On(sch, kids[0])
	case "affine":
		return algo.Affine(kids[0])
	case "dispatch":
		return b.dispatch(n, kids[0])

	case "when_all":
		return whenAll(n, kids, mint)
	case "when_any":
		return algo.WhenAny(kids...)
	case "first_value":
		return algo.FirstValue(kids...)
	case "select":
		arms := make([]sender, len(n.Kids))
		for i, kid := range n.Kids {
			arms[i] = b.arm(kid)
		}
		return algo.Select(arms...)
	case "when_all_results":
		return fold(n, mint, algo.WhenAllResults(kids...), func(results []exec.Result[*resource]) (parts []int64) {
			for _, r := range results {
				parts = append(parts, int64(r.Channel), outcome(r).N)
			}
			return parts
		})
	case "split":
		if b.splits[n.Kids[0]] == nil {
			b.splits[n.Kids[0]] = algo.Split(algo.Then(b.counted(kids[0]), (*resource).take))
		}
		return algo.Then(b.splits[n.Kids[0]], mint)

	case "after":
		return algo.Then(algo.After(time.Duration(n.N)*tick), constant(0))
	case "timeout":
		return algo.Timeout(kids[0], time.Duration(n.N)*tick)
	case "repeat_until":
		rounds := new(atomic.Int64)
		b.rounds = append(b.rounds, rounds)
		return algo.Then(algo.RepeatUntil(algo.ThenErr(kids[0], func(v *resource) (bool, error) {
			err := b.call(n, v.take())
			return err == nil && rounds.Add(1)%n.N == 0, err
		})), constant(0))
	case "retry":
		policy := algo.RetryPolicy{Attempts: int(n.N), Delay: algo.NoDelay, Jitter: algo.NoJitter}
		if n.Mode == "wait" {
			policy.Delay = tick
		}
		return algo.Retry(kids[0], policy)

	case "scope":
		return algo.Then(b.scope(n, kids), constant(0))
	case "join":
		return algo.Then(new(algo.Scope).Join(), constant(0))
	case "spawn":
		work := algo.Void(kids[0])
		return withNearestScope(func(s *algo.Scope) *resource { return mint(truth(s.Spawn(work))) })
	case "stop_scope":
		return withNearestScope(func(s *algo.Scope) *resource { s.RequestStop(); return mint(0) })
	case "close_scope":
		return withNearestScope(func(s *algo.Scope) *resource { s.Close(); return mint(0) })
	case "task":
		return b.task(n, kids, mint)
	}
	panic("no sender for op " + n.Op)
}

// arm builds an arm of a select, whose head is a whole node.
func (b *builder) arm(n *model.Node) sender {
	switch n.Op {
	case "then":
		return b.assemble(n, []sender{b.arm(n.Kids[0])})
	case "let_value", "sequence":
		return b.assemble(n, []sender{b.arm(n.Kids[0]), b.build(n.Kids[1])})
	}
	return opaque(b.build(n))
}

// unshuffled is an environment in which Select keeps its arms in order.
var unshuffled = env.Env{}.WithRandom(zeros{})

type zeros struct{}

func (zeros) Uint64() uint64 { return 0 }

// counted returns s, counting as unowned work while it runs.
func (b *builder) counted(s sender) sender {
	return starter[*resource](func(r exec.Receiver[*resource]) {
		b.unowned.Add(1)
		s.Connect(receiver{r.Env, func(result exec.Result[*resource]) {
			result.Send(r)
			b.unowned.Done()
		}}).Start()
	})
}

func (b *builder) dispatch(n *model.Node, s sender) sender {
	var homes [3]exec.Scheduler
	for c, k := range n.Homes {
		if k != model.Nowhere {
			homes[c] = b.host.scheduler(k)
		}
	}
	type result = exec.Result[*resource]
	return promising{
		algo.Dematerialize(algo.LetValue(algo.Materialize(s), func(r result) exec.Sender[result] {
			if homes[r.Channel] == nil {
				return algo.Just(r)
			}
			return algo.Unstoppable(algo.StartsOn(homes[r.Channel], algo.Just(r)))
		})),
		exec.Attributes{OnValue: homes[exec.Value], OnError: homes[exec.Error], OnStopped: homes[exec.Stopped]},
	}
}

type promising struct {
	sender
	promises exec.Attributes
}

func (p promising) Attributes() exec.Attributes { return p.promises }

// number returns the model's number for sch.
func (b *builder) number(sch exec.Scheduler) int {
	for k := range model.Schedulers {
		if b.host.scheduler(k) == sch {
			return k
		}
	}
	return model.Nowhere
}

// advertised is [model.Options.Advertised], as the library's senders answer it.
func (b *builder) advertised(n *model.Node, c model.Channel) int {
	return b.number(exec.AttributesOf(b.build(n)).On(exec.Channel(c)))
}

// call does what every user function does, and returns its failure, if any.
func (b *builder) call(n *model.Node, arg any) error {
	b.host.log("call %d %v", n.ID, arg)
	if n.Fire != nil {
		b.tokens[*n.Fire].RequestStop()
	}
	if n.Fail == nil {
		return nil
	} else if n.Mode == "panic" {
		panic(code{n: *n.Fail})
	}
	return code{n: *n.Fail}
}

// returnsError reports whether n's function fails with a plain error. That is what a
// C++ exception stands for, since an algorithm may drop either.
func returnsError(n *model.Node) bool { return n.Fail != nil && n.Mode != "panic" }

// second calls the function of a let node, and returns next unless that fails.
func (b *builder) second(n *model.Node, arg any, next sender) sender {
	if err := b.call(n, arg); err != nil {
		return algo.JustError[*resource](err)
	}
	return next
}

// function returns the function of a then node.
func (b *builder) function(n *model.Node) func(*resource) *resource {
	mint := b.account()
	return func(v *resource) *resource {
		must(b.call(n, v.take()))
		return mint(v.n + n.N)
	}
}

// unshieldedFinally is stdexec's finally. The cleanup has the same environment
// as s, so LetValue must not learn where s completes.
func unshieldedFinally(s, cleanup sender) sender {
	type result = exec.Result[*resource]
	return algo.Dematerialize(algo.LetValue(opaque(algo.Materialize(s)), func(kept result) exec.Sender[result] {
		return algo.Then(algo.Materialize(cleanup), func(last result) result {
			if last.Channel == exec.Value {
				last, kept = kept, last
			}
			kept.Discard()
			return last
		})
	}))
}

// whenAll uses the tuple of the right size in mode "tuple", and for odd IDs in
// mode "void".
func whenAll(n *model.Node, kids []sender, mint func(int64) *resource) sender {
	type r = *resource
	if n.Mode == "tuple" || n.Mode == "void" && n.ID%2 == 1 {
		switch len(kids) {
		case 2:
			return fold(n, mint, algo.WhenAll2(kids[0], kids[1]),
				func(t algo.Tuple2[r, r]) []int64 { return takeAll(t.A, t.B) })
		case 3:
			return fold(n, mint, algo.WhenAll3(kids[0], kids[1], kids[2]),
				func(t algo.Tuple3[r, r, r]) []int64 { return takeAll(t.A, t.B, t.C) })
		case 4:
			return fold(n, mint, algo.WhenAll4(kids[0], kids[1], kids[2], kids[3]),
				func(t algo.Tuple4[r, r, r, r]) []int64 { return takeAll(t.A, t.B, t.C, t.D) })
		}
	}
	return fold(n, mint, algo.WhenAll(kids...), func(values []r) []int64 { return takeAll(values...) })
}

func fold[T any](n *model.Node, mint func(int64) *resource, all exec.Sender[T], parts func(T) []int64) sender {
	if n.Mode == "void" {
		return algo.Then(algo.Void(all), func(exec.Unit) *resource { return mint(0) })
	}
	return algo.Then(all, func(values T) *resource { return mint(model.Mix(parts(values)...)) })
}

func takeAll(values ...*resource) (numbers []int64) {
	for _, v := range values {
		numbers = append(numbers, v.take())
	}
	return numbers
}

var nearestScope = env.NewKey[func() *algo.Scope]("nearest scope")

func withNearestScope(f func(*algo.Scope) *resource) sender {
	return algo.Then(algo.ReadEnv(nearestScope), func(get func() *algo.Scope) *resource { return f(get()) })
}

func (b *builder) scope(n *model.Node, kids []sender) exec.Sender[exec.Unit] {
	return algo.LetValue(algo.ReadStartScheduler(), func(sch exec.Scheduler) exec.Sender[exec.Unit] {
		var scope *algo.Scope
		scope = algo.NewScope(nearestScope.With(exec.WithScheduler(unshuffled, sch), func() *algo.Scope { return scope }))
		if n.Mode == "on_error" {
			scope.OnError = func(err error) { b.host.log("call %d %d", n.ID, codeOf(err)) }
		}
		for _, kid := range kids {
			scope.Spawn(algo.Void(kid))
		}
		return scope.Join()
	})
}

func (b *builder) task(n *model.Node, kids []sender, mint func(int64) *resource) sender {
	return task.New(func(t *task.Task) (*resource, error) {
		var mixed int64
		body := func(scope *algo.Scope) (err error) {
			mixed, err = b.statements(t, n, kids, scope)
			return err
		}
		var err error
		if n.Mode == "with_scope" {
			err = task.WithScope(t, body)
		} else {
			err = body(nil)
		}
		if err != nil {
			return nil, err
		}
		return mint(mixed), nil
	})
}

func (b *builder) statements(t *task.Task, n *model.Node, kids []sender, scope *algo.Scope) (int64, error) {
	home := t.Scheduler()
	b.host.mustBeOn(home)
	resumed := func(v *resource, err error) {
		b.host.mustBeOn(home)
		switch err {
		case nil:
			b.host.log("call %d %d", n.ID, v.take())
		case exec.ErrStopped:
			b.host.log("call %d -", n.ID)
		default:
			b.host.log("call %d %d", n.ID, codeOf(err))
		}
	}
	var values []int64
	for i, kid := range kids {
		switch verb := n.Verbs[i]; verb {
		case model.Defer:
			defer func() { resumed(task.Await(t, kid)) }()
		case model.Spawn:
			scope.Spawn(algo.Void(kid))
		case model.Must:
			v := task.Must(t, kid)
			resumed(v, nil)
			values = append(values, v.n)
		case model.Await, model.Try:
			v, err := task.Await(t, kid)
			resumed(v, err)
			if err == nil {
				values = append(values, v.n)
			} else if verb == model.Await {
				return 0, err
			}
		}
	}
	if n.Fail != nil {
		panic(code{n: *n.Fail})
	}
	return model.Mix(values...), nil
}

// opaque returns s without its attributes, and without its concrete type.
func opaque[T any](s exec.Sender[T]) exec.Sender[T] { return struct{ exec.Sender[T] }{s} }

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// probe returns s, checking at each completion that it is where s promised.
func (b *builder) probe(s sender) sender {
	promises := exec.AttributesOf(s)
	return promising{starter[*resource](func(r exec.Receiver[*resource]) {
		s.Connect(receiver{r.Env, func(result exec.Result[*resource]) {
			if sch := promises.On(result.Channel); sch != nil {
				b.host.mustBeOn(sch)
			}
			result.Send(r)
		}}).Start()
	}), promises}
}

type receiver struct {
	env      func() env.Env
	complete func(exec.Result[*resource])
}

func (r receiver) Env() env.Env         { return r.env() }
func (r receiver) SetValue(v *resource) { r.complete(exec.Result[*resource]{Value: v}) }
func (r receiver) SetStopped()          { r.complete(exec.Result[*resource]{Channel: exec.Stopped}) }

func (r receiver) SetError(err error) {
	r.complete(exec.Result[*resource]{Channel: exec.Error, Err: err})
}

// A starter is a sender made of its Start.
type starter[T any] func(exec.Receiver[T])

func (s starter[T]) Connect(r exec.Receiver[T]) exec.Operation { return operation(func() { s(r) }) }

type operation func()

func (op operation) Start() { op() }
