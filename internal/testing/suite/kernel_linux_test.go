package suite_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	osexec "os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/testing/testctx"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/task"
)

// roleVariable is set in a child process, to what its test needs to know.
const roleVariable = "SENDERS_TEST_CHILD"

// testInChild returns the command that runs t's top-level test in a child
// process, which the end of t kills.
func testInChild(t *testing.T, role string) *osexec.Cmd {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	name, _, _ := strings.Cut(t.Name(), "/")
	child := osexec.CommandContext(t.Context(), self, "-test.run=^"+name+"$", "-test.v", "-test.timeout="+(10*testenv.Patience).String())
	// The race detector would otherwise sleep for a second at exit.
	child.Env = append(os.Environ(), roleVariable+"="+role, "GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")
	return child
}

// refuseCall makes one system call fail on the calling thread, as a container's
// seccomp profile would.
func refuseCall(call uint32, errno unix.Errno) func(*testing.T) error {
	return func(*testing.T) error {
		return restrictThread([]unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		})
	}
}

// refuseIPv6 has the calling thread fail to make sockets of that family.
func refuseIPv6(errno unix.Errno) error {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return errors.ErrUnsupported // Others may be big-endian, or go by socketcall(2).
	}
	return restrictThread([]unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SOCKET, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16}, // its first argument
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.AF_INET6, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
}

func restrictThread(filter []unix.SockFilter) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// The conversion in the argument list keeps program alive and in place.
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// lockNoMemory sets the limit on locked memory to zero for the test, and takes
// from the calling thread the capabilities that would exempt it.
func lockNoMemory(t *testing.T) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return err
	}
	t.Cleanup(func() { check(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit)) })
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Max: limit.Max}),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}

func TestARefusedRingNamesItsCause(t *testing.T) {
	testctx.Factory{Name: "uring", New: backend.NewUring}.SkipIfMissing(t)
	if os.Getenv(roleVariable) == "" {
		output, err := testInChild(t, "restricted").CombinedOutput()
		t.Logf("%s", output)
		if err != nil || !bytes.Contains(output, []byte(t.Name()+"/")) {
			t.Fatalf("the child failed or ran nothing: %v", err)
		}
		return
	}
	for _, tc := range []struct {
		name     string
		restrict func(*testing.T) error
		is       error
		says     string
	}{
		{"Denied", refuseCall(unix.SYS_IO_URING_SETUP, unix.EPERM), os.ErrPermission, "seccomp"},
		{"EnterDenied", refuseCall(unix.SYS_IO_URING_ENTER, unix.EPERM), os.ErrPermission, "io_uring_enter"},
		{"Absent", refuseCall(unix.SYS_IO_URING_SETUP, unix.ENOSYS), errors.ErrUnsupported, "no io_uring"},
		{"TooOld", refuseCall(unix.SYS_IO_URING_SETUP, unix.EINVAL), errors.ErrUnsupported, "Linux 5.13"},
		{"NoMemory", refuseCall(unix.SYS_IO_URING_SETUP, unix.ENOMEM), unix.ENOMEM, "locked memory"},
		{"LockedMemoryLimit", lockNoMemory, unix.ENOMEM, "locked memory"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			noDescriptorLeak(t)
			var ring, fallback *backend.Context
			var restrictErr, ringErr, fallbackErr error
			onDyingThread(t, func() {
				restrictErr = tc.restrict(t)
				ring, ringErr = backend.NewUring()
				fallback, fallbackErr = backend.New()
			})
			check(t, fallbackErr)
			defer fallback.Close()
			if ringErr == nil {
				check(t, ring.Close())
			}
			if restrictErr != nil {
				t.Skipf("this system does not let a process restrict itself so: %v", restrictErr)
			} else if ringErr == nil && tc.name == "LockedMemoryLimit" {
				t.Skip("this kernel does not count a ring as locked memory")
			}
			if !errors.Is(ringErr, tc.is) || !strings.Contains(ringErr.Error(), tc.says) {
				t.Errorf("got %v, want %v and the words %q", ringErr, tc.is, tc.says)
			}
			if maps, err := os.ReadFile("/proc/self/maps"); err != nil || bytes.Contains(maps, []byte("[io_uring]")) {
				t.Errorf("a ring is still mapped (%v)", err)
			}
			conn, peer := connected(t, fallback)
			write(t, peer, "x")
			if got := readString(t, fallback, conn, 1); got != "x" {
				t.Errorf("the fallback read %q", got)
			}
		})
	}
}

func TestARingSizeOutOfRangeIsRefused(t *testing.T) {
	for _, size := range []int{-1, 0, 1<<15 + 1} {
		if _, err := backend.NewUring(backend.WithRingSize(size)); err == nil || !strings.Contains(err.Error(), "ring size") {
			t.Errorf("a size of %d gave %v", size, err)
		}
	}
}

// mustSleep runs c until it has slept through a wait, and fails the test if it
// never does. It goes by its own thread's processor time, which load does not add to.
func mustSleep(t *testing.T, c *backend.Context) {
	t.Helper()
	wait := 5 * time.Millisecond
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	used := func() time.Duration {
		var now unix.Timespec
		check(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
		return time.Duration(now.Nano())
	}
	testenv.Eventually(t, "the loop sleeps", func() bool {
		// To go to sleep has a fixed cost, which is large under emulation. A spin's grows with the wait.
		wait = min(2*wait, time.Second)
		before := used()
		must(t, c, c.Scheduler().ScheduleAfter(wait))
		return used()-before < wait/20
	})
}

func TestAnAdoptedNonBlockingDescriptorWaits(t *testing.T) {
	for name, adopt := range map[string]func(*testing.T, *backend.Context) (coio.Reader, io.Writer){
		"Pipe": func(t *testing.T, c *backend.Context) (coio.Reader, io.Writer) {
			r, w := osPipe(t)
			return adoptFile(t, c, r), w
		},
		"Socket": func(t *testing.T, c *backend.Context) (coio.Reader, io.Writer) {
			accepted, peer := netPair(t)
			conn, err := coio.AdoptConn(c.Scheduler(), accepted)
			check(t, err)
			t.Cleanup(conn.Discard)
			return conn, peer
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachIO(t, func(t *testing.T, c *backend.Context) {
				reader, peer := adopt(t, c)
				buf := make([]byte, 8)
				read := exectest.Start(reader.ReadSome(buf), env.Env{})
				mustSleep(t, c)
				write(t, peer, "x")
				runDry(t, c)
				if n := wantOutcome(t, read, exec.Value, nil); string(buf[:n]) != "x" {
					t.Fatalf("read %q", buf[:n])
				}
			})
		})
	}
}

// io_uring's polls report a peer that has stopped writing, asked or not.
func TestAWriteToAHalfClosedPeerWaitsWithoutSpinning(t *testing.T) {
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connected(t, c)
		check(t, errors.Join(peer.SetReadBuffer(256<<10), peer.CloseWrite()))
		sent := make([]byte, 16<<20)
		for _, stop := range []bool{true, false} {
			wrote := exectest.Start(coio.WriteAll(conn, sent), env.Env{})
			mustSleep(t, c)
			if stop {
				conn.Cancel()
				runDry(t, c)
				wantOutcome(t, wrote, exec.Error, exec.ErrStopped)
				continue
			}
			go func() { _, _ = io.Copy(io.Discard, peer) }()
			runDry(t, c)
			wantOutcome(t, wrote, exec.Value, nil)
		}
	})
}

// pageAligned returns memory that is not Go's, and suits direct I/O.
func pageAligned(t *testing.T, size, protection int) []byte {
	t.Helper()
	buf, err := unix.Mmap(-1, 0, size, protection, unix.MAP_PRIVATE|unix.MAP_ANON)
	check(t, err)
	t.Cleanup(func() { check(t, unix.Munmap(buf)) })
	return buf
}

// io_uring does not move the position for a transfer that a device finishes.
func TestDirectIOAdvancesTheFilePosition(t *testing.T) {
	const block = 4096
	data := randomBytes(4 * block)
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		name := tempFile(t, string(data))
		file, err := drive(c, coio.OpenFile(c.Scheduler(), name, os.O_RDWR|unix.O_DIRECT, 0))
		if errors.Is(err, unix.EINVAL) {
			t.Skip("the temporary directory has no direct I/O")
		}
		check(t, err)
		defer file.Close()
		must(t, c, file.Sync())
		buf := pageAligned(t, block, unix.PROT_READ|unix.PROT_WRITE)
		must(t, c, algo.LetValue(file.ReadSome(buf), func(int) exec.Sender[int] { return file.ReadSome(buf) }))
		if !bytes.Equal(buf, data[block:2*block]) {
			t.Error("the second read did not give the second block")
		}
		must(t, c, file.WriteSome(buf))
		if at, err := file.Seek(0, io.SeekCurrent); at != 3*block || err != nil {
			t.Errorf("the position is %d (%v) after three blocks of %d", at, err, block)
		}
		appending := openFile(t, c, name, os.O_WRONLY|os.O_APPEND|unix.O_DIRECT)
		must(t, c, appending.WriteSome(buf))
		if at, err := appending.Seek(0, io.SeekCurrent); at != 5*block || err != nil {
			t.Errorf("the position is %d (%v) after a fifth block was appended", at, err)
		}
		const sector = 512
		if _, err := drive(c, appending.WriteSome(buf[:sector])); err != nil {
			return // The device's sectors are larger.
		}
		for range 8 { // A copy of these would be aligned only by luck.
			must(t, c, appending.WriteSomeVector([][]byte{buf[:sector], buf[2*sector : 3*sector]}))
		}
	})
}

// On older kernels EFAULT also means that the submitting thread has exited.
func TestABadAddressIsReportedAndNotRetriedForever(t *testing.T) {
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connected(t, c)
		write(t, peer, "x")
		file := openFile(t, c, tempFile(t, "x"), os.O_RDONLY)
		readOnly := pageAligned(t, 4096, unix.PROT_READ)
		for _, reader := range []coio.Reader{conn, file} {
			if _, err := drive(c, reader.ReadSome(readOnly)); !errors.Is(err, unix.EFAULT) {
				t.Errorf("%T gave %v, want %v", reader, err, unix.EFAULT)
			}
		}
	})
}

func TestReadsMadeTogetherEachGetTheirOwnResult(t *testing.T) {
	const block, blocks = 4096, 64
	data := randomBytes(blocks * block)
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		name := tempFile(t, string(data))
		f, err := os.Open(name)
		check(t, err)
		defer f.Close()
		check(t, f.Sync())
		check(t, unix.Fadvise(int(f.Fd()), blocks/2*block, 0, unix.FADV_DONTNEED)) // These must wait for the disk.

		file, writeOnly := openFile(t, c, name, os.O_RDONLY), openFile(t, c, name, os.O_WRONLY)
		got := make([]byte, len(data))
		reads := []exec.Sender[int]{file.ReadSomeAt(make([]byte, 1), int64(len(data))), writeOnly.ReadSomeAt(make([]byte, 1), 0)}
		for at := 0; at < len(got); at += block {
			read := file.ReadSomeAt(got[at:at+block], int64(at))
			reads = append(reads, task.New(func(t *task.Task) (int, error) { return task.Await(t, read) }))
		}
		results := must(t, c, algo.WhenAllResults(reads...))
		if !errors.Is(results[0].Err, io.EOF) || !errors.Is(results[1].Err, unix.EBADF) || !bytes.Equal(got, data) {
			t.Errorf("the reads gave %v, and the right bytes: %v", results, bytes.Equal(got, data))
		}
	})
}
