// Package exectest helps to test senders and schedulers, and code that uses them.
//
// The fakes put a test in charge of order and time. A [Receiver] records how an
// operation completed, a [ManualSender] completes when the test says so, a
// [ManualScheduler] runs work and moves its clock only on request, and a
// [Resource] counts how often it was discarded.
//
// [CheckSender] and [CheckScheduler] try an implementation against the rules of
// package exec in one call:
//
//	if err := exectest.CheckSender(mine, exectest.Options{}); err != nil {
//		t.Fatal(err)
//	}
//
// # Senders that need a real context
//
// Name the context's scheduler, and let the checker be its consumer. If the
// sender waits for the outside world, say how to let one run finish:
//
//	err := exectest.CheckSender(conn.ReadSome(buf), exectest.Options{
//		Scheduler:  c.Scheduler(),
//		Poll:       c.Poll,
//		Unblock:    func() { peer.Write([]byte{1}) },
//		Sequential: true, // A socket has one read at a time.
//	})
package exectest
