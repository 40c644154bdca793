//go:build linux || darwin || openbsd

package sock

import (
	"bytes"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/coio-go/senders/internal/driver"
)

func TestHugeWriteIsShortRatherThanRefused(t *testing.T) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	// The device reads none of this, so it takes no memory.
	huge, err := syscall.Mmap(-1, 0, MaxTransfer+1, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Skip("no room to map a buffer:", err)
	}
	defer func() { _ = syscall.Munmap(huge) }()
	if got := len(Clip(huge)); got != MaxTransfer {
		t.Errorf("Clip left %d bytes", got)
	}
	const part = MaxTransfer / 4
	r := driver.Request{
		Op:     driver.WriteVector,
		Handle: &driver.Handle{FD: driver.FD(null.Fd()), Kind: driver.File},
		Extra:  &driver.Extra{Bufs: slices.Repeat([][]byte{huge[:part]}, 20)},
	}
	if new(Trier).Try(&r) != Done || r.N != MaxTransfer || r.Err != nil {
		t.Errorf("wrote %d bytes, with the error %v", r.N, r.Err)
	}
}

func TestGatheredWritesKeepTheirOrderWhetherJoinedOrNot(t *testing.T) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	from, to := os.NewFile(uintptr(fds[0]), "from"), os.NewFile(uintptr(fds[1]), "to")
	defer from.Close()
	defer to.Close()
	var trier Trier
	for _, size := range []int{maxJoined, 2, maxJoined + 1} {
		bufs := [][]byte{{'a'}, nil, bytes.Repeat([]byte{'b'}, size-2), {'c'}}
		r := driver.Request{Op: driver.WriteVector, Handle: &driver.Handle{FD: driver.FD(fds[1]), Kind: driver.Stream}, Extra: &driver.Extra{Bufs: bufs}}
		if trier.Try(&r) != Done || r.N != size || r.Err != nil {
			t.Fatalf("wrote %d of %d bytes, with the error %v", r.N, size, r.Err)
		}
		got := make([]byte, size)
		if _, err := io.ReadFull(from, got); err != nil || !bytes.Equal(got, slices.Concat(bufs...)) {
			t.Errorf("read %q, with the error %v", got, err)
		}
	}
}
