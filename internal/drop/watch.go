package drop

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/internal/claim"
)

// A Watch is the holder of an adaptor that has one child at a time.
type Watch struct{ holder claim.Lone }

// Open returns e for a child whose value the adaptor may pass on.
func (w *Watch) Open(e env.Env) env.Env {
	return e.WithClaim(env.Claim(w.holder.OpenPassing(claim.Ref(e.Claim()))))
}

// OpenOwner returns e for a child whose value the adaptor keeps, and may put back.
func (w *Watch) OpenOwner(e env.Env) env.Env {
	return e.WithClaim(env.Claim(w.holder.OpenOwning(claim.Ref(e.Claim()))))
}

// OpenDiscarding returns e for a child whose value the adaptor only ever discards.
func (w *Watch) OpenDiscarding(e env.Env) env.Env {
	return e.WithClaim(env.Claim(w.holder.OpenDiscarding(claim.Ref(e.Claim()))))
}

// Env returns again what Open did, for an adaptor that has kept only its own environment.
func (w *Watch) Env(own env.Env) env.Env { return own.WithClaim(env.Claim(w.holder.Ref())) }

// OpenEarly is Open for an adaptor that keeps no environment, and so calls Child for each query.
func (w *Watch) OpenEarly() { w.holder.OpenEarly() }

// OpenDiscardingEarly is to OpenDiscarding what OpenEarly is to Open.
func (w *Watch) OpenDiscardingEarly() { w.holder.OpenDiscardingEarly() }

// Child follows either of those, and returns what Open would have.
func (w *Watch) Child(e env.Env) env.Env {
	return e.WithClaim(env.Claim(w.holder.Under(claim.Ref(e.Claim()))))
}

// Kept reports whether no hop may drop the child's result.
func (w *Watch) Kept() bool { return w.holder.Receipt().Kept() }

// Receipt returns the receipt for the child's result.
func (w *Watch) Receipt() claim.Receipt { return w.holder.Receipt() }

// Close is like Receipt, and lets go of the disposal.
func (w *Watch) Close() claim.Receipt { return w.holder.Close() }

// Above returns the claim that w was opened under.
func (w *Watch) Above() claim.Ref { return w.holder.Above() }
