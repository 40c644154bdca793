package interop_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coio-go/senders/internal/testing/exampletest"
)

const module = "github.com/coio-go/senders"

const firstProgram = `package main

import (
	"fmt"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/task"
)

func main() {
	fmt.Println(coio.Run(func(t *task.Task) error {
		n, err := task.Await(t, algo.Then(algo.Just(6), func(n int) int { return 7 * n }))
		fmt.Println(n)
		return err
	}))
}
`

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// newcomer returns the shell of a user with an empty module cache, and the URL of
// a repository of the checkout as it stands. The shell can reach no host: its
// module proxy is the real module cache, and its git speaks only to files.
func newcomer(t *testing.T) (sh shell, repository string) {
	t.Helper()
	home, developer := t.TempDir(), shell{t: t, dir: checkout}
	developer.run("go", "mod", "download")
	cache, _ := developer.run("go", "env", "GOMODCACHE")
	root, _ := developer.run("go", "env", "GOROOT")
	t.Setenv("PATH", filepath.Join(strings.TrimSpace(root), "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	sh = shell{t: t, dir: home, env: []string{
		"GOENV=off", "GOWORK=off", "GOTOOLCHAIN=local", "GOPRIVATE=", "GONOPROXY=", "GOSUMDB=off",
		"GOPROXY=" + fileURL(filepath.Join(strings.TrimSpace(cache), "cache", "download")),
		"GOMODCACHE=" + filepath.Join(home, "modules"),
		// The first flag lets that cache be removed. With other compiler flags than the caller's, Go
		// would build the standard library again.
		"GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"),
		"GOBIN=" + filepath.Join(home, "bin"),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	}}

	repository = filepath.Join(home, "senders.git")
	sh.run("git", "init", "--bare", "--initial-branch=main", repository)
	snapshot := shell{t: t, dir: checkout, env: append([]string{"GIT_DIR=" + repository, "GIT_WORK_TREE=."}, sh.env...)}
	snapshot.run("git", "add", "--all")
	snapshot.run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--message=Snapshot")
	return sh, fileURL(repository)
}

// wantNewModuleRuns makes a module, has depend add the library, and runs it.
func wantNewModuleRuns(t *testing.T, sh shell, depend ...string) {
	t.Helper()
	sh.t, sh.dir = t, t.TempDir()
	sh.run("go", "mod", "init", "example.invalid/first")
	exampletest.Check(t, os.WriteFile(filepath.Join(sh.dir, "main.go"), []byte(firstProgram), 0o600))
	sh.run("go", depend...)
	sh.run("go", "mod", "tidy")
	if out, _ := sh.run("go", "run", "."); out != "42\n<nil>\n" {
		t.Errorf("got %q", out)
	}
}

func TestTheLibraryInstallsWithoutBeingPublished(t *testing.T) {
	needTools(t, "git")
	user, repository := newcomer(t)
	redirected := user
	redirected.env = append(redirected.env,
		"GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url."+repository+".insteadOf",
		"GIT_CONFIG_VALUE_0=https://"+module,
	)

	t.Run("ExampleFromAGitURL", func(t *testing.T) {
		redirected.t = t
		redirected.run("go", "install", module+"/examples/fanout@latest")
		out, _ := redirected.run(filepath.Join(user.dir, "bin", "fanout"))
		if !regexp.MustCompile(`(?m)^slow +cancelled`).MatchString(out) {
			t.Errorf("got %q", out)
		}
	})
	t.Run("ModuleFromAGitURL", func(t *testing.T) { wantNewModuleRuns(t, redirected, "get", module+"@latest") })
	t.Run("ModuleFromAClone", func(t *testing.T) {
		user.t = t
		user.run("git", "clone", repository, "senders")
		wantNewModuleRuns(t, user, "mod", "edit", "-replace", module+"="+filepath.Join(user.dir, "senders"))
	})
}
