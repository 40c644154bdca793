package model

// repeatUntil runs its kid again and again, until a function of its value says
// that it is enough, which it does every Nth time. It looks at the stop token
// between rounds, or a kid that never does could not be stopped.
func (w *World) repeatUntil(n *Node, e env, done receiver) {
	w.start(n.Kids[0], e, handle(Value, done, func(r Result) {
		w.call(n, r, done, func() {
			w.rounds[n.ID]++
			switch {
			case w.rounds[n.ID]%n.N == 0:
				done(value(0))
			case e.stop.stopRequested():
				done(stopped)
			default:
				w.repeatUntil(n, e, done)
			}
		})
	}))
}
