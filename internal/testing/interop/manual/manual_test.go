// Package manual checks the README and docs/: their Go code compiles, their tests
// pass, their programs print what they are said to, and their links lead somewhere.
package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "golang.org/x/sync/errgroup" // for the recipes
	_ "golang.org/x/time/rate"

	_ "github.com/coio-go/senders/backend/sim" // for the guide
)

const (
	root   = "../../../.."
	module = "github.com/coio-go/senders/"
)

// importable has the packages that a page's declarations use without importing.
var importable = []string{
	"bufio", "context", "crypto/sha256", "crypto/tls", "errors", "expvar", "fmt", "io", "iter", "log/slog", "net", "net/http",
	"os", "strconv", "strings", "syscall", "testing", "testing/synctest", "time", "golang.org/x/sync/errgroup", "golang.org/x/time/rate",
	module + "algo", module + "algo/asyncsync", module + "algo/forkjoin", module + "algo/stream",
	module + "backend", module + "backend/sim", module + "coio",
	module + "env", module + "exec", module + "exec/exectest", module + "syncwait", module + "task",
}

var (
	// A block of text right after a program is its output.
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")
	notCode = regexp.MustCompile(`//.*|"[^"\n]*"`)
	link    = regexp.MustCompile(`\]\(([^):#]+)[#)]`)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

func pages(t *testing.T) []string {
	names, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	check(t, err)
	return append(names, filepath.Join(root, "README.md"))
}

// A workshop is a temporary module with this one's requirements.
type workshop struct {
	t   *testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop {
	w := workshop{t, t.TempDir()}
	library, err := filepath.Abs(root)
	check(t, err)
	w.write("go.mod", read(t, "../go.mod"))
	w.write("go.sum", read(t, "../go.sum"))
	w.goTool("mod", "edit", "-module=manual", "-replace="+path.Clean(module)+"="+library)
	return w
}

func (w workshop) write(name, text string) {
	name = filepath.Join(w.dir, name)
	check(w.t, os.MkdirAll(filepath.Dir(name), 0o755))
	check(w.t, os.WriteFile(name, []byte(text), 0o644))
}

func (w workshop) goTool(args ...string) string {
	command := exec.Command("go", args...)
	command.Dir = w.dir
	out, err := command.CombinedOutput()
	if err != nil {
		w.t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// asFile makes a file of a block of declarations.
func asFile(declarations string) string {
	var file strings.Builder
	file.WriteString("package page\n")
	code := notCode.ReplaceAllString(declarations, "")
	for _, pkg := range importable {
		if regexp.MustCompile(`\b` + path.Base(pkg) + `\.[A-Z]`).MatchString(code) {
			fmt.Fprintf(&file, "import %q\n", pkg)
		}
	}
	if strings.Contains(code, "osexec.") {
		file.WriteString("import osexec \"os/exec\"\n")
	}
	return file.String() + declarations
}

func TestCodeInTheManualWorks(t *testing.T) {
	w := newWorkshop(t)
	programs := 0
	for _, page := range pages(t) {
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		for i, block := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			code, output := block[1], block[2]
			if !strings.HasPrefix(code, "package main") {
				w.write(fmt.Sprintf("%s/block%d_test.go", name, i), asFile(code))
				continue
			}
			programs++
			dir := fmt.Sprintf("./%s%d", name, i)
			w.write(dir+"/main.go", code)
			if got := w.goTool("run", dir); got != output {
				t.Errorf("the program in %s prints:\n%s", page, got)
			}
		}
	}
	if out := w.goTool("test", "./..."); programs == 0 || !strings.Contains(out, "manual/guide") {
		t.Errorf("found %d programs, and tested:\n%s", programs, out)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(read(t, page), ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
