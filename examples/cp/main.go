// Cp copies a file with several reads and writes in flight.
//
// The copy is written under another name and renamed when it is whole, so a
// failure or an interrupt leaves the destination as it was.
package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/task"
)

const usage = `Usage: cp SOURCE DESTINATION

Copies a file and its permissions. SOURCE may be a pipe, or - for standard
input. DESTINATION may be a directory. Progress is shown on a terminal.
`

func main() {
	flag.Usage = func() { fmt.Fprint(os.Stderr, usage) }
	if flag.Parse(); flag.NArg() != 2 {
		flag.Usage()
		os.Exit(2)
	}
	if err := coio.Run(func(t *task.Task) error { return cp(t, flag.Arg(0), flag.Arg(1)) }); err != nil {
		fmt.Fprintln(os.Stderr, "cp:", err)
		os.Exit(1)
	}
}

func cp(t *task.Task, from, to string) error {
	source, err := os.Stdin.Stat()
	if from != "-" {
		source, err = os.Stat(from)
	}
	if err != nil {
		return err
	} else if source.IsDir() {
		return fmt.Errorf("%s is a directory", from)
	}
	if isDir(to) {
		if from == "-" {
			return fmt.Errorf("%s is a directory, and standard input has no name", to)
		}
		to = filepath.Join(to, filepath.Base(from))
	}
	job := job{from: from, to: to, flag: os.O_WRONLY, perm: 0o666}

	old, err := os.Stat(to)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isDir(filepath.Dir(to)):
	case err != nil:
		return err
	case os.SameFile(source, old):
		return fmt.Errorf("%s and %s are the same file", from, to)
	case !old.Mode().IsRegular(): // A pipe or device is written, not replaced.
		return job.runUntilInterrupted(t)
	case old.Mode()&0o200 == 0:
		return fmt.Errorf("%s is read-only", to)
	default:
		if to, err = filepath.EvalSymlinks(to); err != nil {
			return err
		}
	}

	model := old // whose permissions the copy gets
	if source.Mode().IsRegular() && from != "-" {
		model, job.size = source, source.Size()
	}
	if model != nil {
		job.perm = model.Mode().Perm()
	}
	job.to, job.flag = filepath.Join(filepath.Dir(to), ".cp-"+rand.Text()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL
	defer func() { _ = os.Remove(job.to) }() // It is gone if the rename succeeds.
	if err := job.runUntilInterrupted(t); err != nil {
		return err
	}
	if model != nil { // The umask has had its say.
		if err := os.Chmod(job.to, job.perm); err != nil {
			return err
		}
	}
	return os.Rename(job.to, to)
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// runUntilInterrupted looks at the loser of the race too. An interrupt also ends
// whatever is writing a pipe, and the copy may see that first, as a proper end.
func (j job) runUntilInterrupted(t *task.Task) error {
	interrupt := algo.ThenErr(coio.WaitSignal(t.Scheduler(), os.Interrupt, syscall.SIGTERM),
		func(sig os.Signal) (exec.Unit, error) { return exec.Unit{}, fmt.Errorf("not copied: %v", sig) })
	race, err := task.Await(t, algo.WhenAnyResults(interrupt, task.Do(j.run)))
	if err != nil {
		return err
	}
	return cmp.Or(race.Results[0].Err, race.Results[1].Err)
}
