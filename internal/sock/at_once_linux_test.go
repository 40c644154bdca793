package sock

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

func TestOnlyAFileInThePageCacheIsReadAtOnce(t *testing.T) {
	const size = 4096
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, make([]byte, size), 0o600); err != nil {
		t.Fatal(err)
	}
	aligned, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(aligned) })
	read := func(flag int) int {
		f, err := os.OpenFile(name, flag, 0)
		if err != nil {
			t.Skipf("this file system has no direct I/O: %v", err)
		}
		defer f.Close()
		h := driver.Handle{FD: driver.FD(f.Fd()), Kind: driver.File}
		h.Direct, err = IsDirect(h.FD)
		if err == nil {
			err = f.Sync()
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := unix.Preadv2(int(h.FD), [][]byte{aligned}, 0, unix.RWF_NOWAIT); err != nil {
			t.Skipf("this file system has no reads that do not wait: %v", err)
		}
		return TransferAtOnce(&driver.Request{Op: driver.Read, Handle: &h, Buf: aligned})
	}
	if cached, direct := read(os.O_RDONLY), read(os.O_RDONLY|unix.O_DIRECT); cached != size || direct != 0 {
		t.Errorf("it read %d bytes from the cache and %d from the disk, want %d and none", cached, direct, size)
	}
}
