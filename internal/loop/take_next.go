package loop

// A running node may do the work of the node after it, which spares a task two switches of
// coroutine. These methods are for that node.

// Next returns the runner that the consumer would run next, or nil if it has anything else
// to do first.
func (l *Loop) Next() Runner {
	if l.until == nil || *l.until || l.watch != nil {
		return nil
	}
	if !l.handoffs.empty() {
		return l.handoffs.head.Runner
	}
	if l.ready.empty() && l.pace.budget > 0 {
		l.refill()
	}
	if l.ready.empty() {
		return nil
	}
	return l.ready.head.Runner
}

// TakeNext counts the runner that Next has just returned as run. Unless it was handed off, that
// is a completion.
func (l *Loop) TakeNext() {
	if l.handoffs.pop() != nil {
		return
	}
	l.ready.pop()
	l.pace.budget--
	l.completions++
}

// hasOtherWork reports whether any node waits to run.
func (l *Loop) hasOtherWork() bool {
	return !l.ready.empty() || !l.posted.empty() || !l.handoffs.empty() || !l.inbox.empty()
}

// Uncontended reports whether a turn would find nothing else to do, so that the running node
// need not give way. It is false unless the loop lives for one call, since a caller of Poll
// must get control back.
func (l *Loop) Uncontended() bool {
	if l.hasOtherWork() || l.root == nil || l.clock != nil || l.watch != nil || !l.pending.Empty() {
		return false
	}
	l.timers.mu.Lock()
	deadline, armed := l.timers.queue.Earliest()
	l.timers.mu.Unlock()
	return !armed || l.now() < deadline
}
