package coio

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// A VectorWriter is a stream that can be written from several buffers at once,
// as [Conn.WriteSomeVector] does.
type VectorWriter interface {
	WriteSomeVector([][]byte) exec.Sender[int]
}

// WriteSomeVector is like [Conn.WriteSome] for the concatenation of bufs, which
// it neither copies nor changes. [WriteAllVector] writes the rest too.
func (c *Conn) WriteSomeVector(bufs [][]byte) exec.Sender[int] {
	if bufs = skipEmpty(bufs); len(bufs) == 0 {
		return c.WriteSome(nil)
	}
	return newRequest(&c.object, gathering{bufs: bufs})
}

// WriteSomeVector is like [File.WriteSome] for the concatenation of bufs, which
// it neither copies nor changes. [WriteAllVector] writes the rest too.
func (f *File) WriteSomeVector(bufs [][]byte) exec.Sender[int] {
	if bufs = skipEmpty(bufs); len(bufs) == 0 {
		return f.WriteSome(nil)
	}
	return f.stream(motion{op: driver.WriteVector, bufs: bufs})
}

func skipEmpty(bufs [][]byte) [][]byte {
	for len(bufs) > 0 && len(bufs[0]) == 0 {
		bufs = bufs[1:]
	}
	return bufs
}

type gathering struct {
	bufs   [][]byte
	offset int64
}

func (gathering) name() string                          { return "write" }
func (gathering) result(r *driver.Request) (int, error) { return r.N, nil }

func (g gathering) prepare(r *driver.Request, _ env.Env) {
	r.Op, r.Bufs, r.Offset = driver.WriteVector, g.bufs, g.offset
}
