package flow

// maxOpsInBlock keeps a generous limit from costing much more than is used of it.
const maxOpsInBlock = 32

// An opPool has the operations of a stage that runs several at once.
type opPool[T any] struct {
	stage interface{ finished(*pooledOp[T]) }
	spare *pooledOp[T]
	made  int
}

type pooledOp[T any] struct {
	Op[T]
	pool *opPool[T]
	next *pooledOp[T] // while it is spare
}

// take returns an operation. limit is the most that the stage expects to have in use.
func (p *opPool[T]) take(limit int) *pooledOp[T] {
	if p.spare == nil {
		p.grow(max(min(p.made, maxOpsInBlock, limit-p.made), 1))
	}
	op := p.spare
	p.spare = op.next
	return op
}

func (p *opPool[T]) grow(n int) {
	block := make([]pooledOp[T], n)
	for i := range block {
		op := &block[i]
		op.pool, op.Owner = p, op
		p.put(op)
	}
	p.made += n
}

func (p *opPool[T]) put(op *pooledOp[T]) { op.next, p.spare = p.spare, op }

// OpFinished implements [OpOwner].
func (op *pooledOp[T]) OpFinished() { op.pool.stage.finished(op) }
