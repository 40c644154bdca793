package loop

// A Poster is a sender whose Start posts exactly one node, and which completes
// on that node's loop with no code of a user's on the way.
type Poster interface {
	// PostsTo returns that loop, or nil if this sender is not such after all.
	PostsTo() *Loop
}

// PostsTo returns the loop of a sender that is a [Poster], or nil.
func PostsTo[S any](sender S) *Loop {
	if p, ok := any(sender).(Poster); ok {
		return p.PostsTo()
	}
	return nil
}

// maxEarlyCalls is how many I/O calls one node may run early: enough to answer a
// request and ask for the next, and so few that a busy socket starves no other.
const maxEarlyCalls = 4

// RunEarly runs the node that the caller has just posted, if its turn may as well
// be now. That spares a task the two switches of going to the consumer and back.
// Consumer only.
//
// The node must be alone in the inbox, so it passes nothing that the caller
// started before it. A hop is there to let others run, so it passes nothing at
// all, not even a look at the clock.
func (l *Loop) RunEarly() {
	n := l.inbox.sole()
	if n == nil || !l.unlimited {
		return
	}
	if _, isCall := n.Runner.(*Call); isCall && l.earlyCalls < maxEarlyCalls {
		l.earlyCalls++
	} else if isCall || l.pace.budget <= 0 || !l.ready.empty() || !l.handoffs.empty() {
		return
	}
	if l.inbox.takeSole(n) {
		l.pace.budget--
		if l.watch != nil {
			l.watch.Advance()
		}
		if n.Runner.Run() {
			l.completions++
		}
	}
}
