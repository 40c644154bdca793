package algo

import (
	"sync"

	"github.com/coio-go/senders/env"
)

// spareLinks serves operations that are usually built for one run, and that a link of their
// own would make several times larger.
// A link that has followed a second token keeps the room for that, so those are apart.
var spareLinks, spareFollowingLinks = sync.Pool{New: newLink}, sync.Pool{New: newLink}

func newLink() any { return new(env.StopLink) }

// A borrowedLink is a stop link that is held only from open to close. So no request may be
// made on it after that.
type borrowedLink struct{ *env.StopLink }

func (b *borrowedLink) open(from *sync.Pool, parent env.StopToken) env.StopToken {
	b.StopLink = from.Get().(*env.StopLink)
	return b.Open(parent)
}

func (b *borrowedLink) close(to *sync.Pool) {
	b.Close()
	to.Put(b.StopLink)
	b.StopLink = nil
}
