# .ci/task runs these targets with the pinned Task, which need not be installed:
#
#   .ci/task lint
#   .ci/task race -- -run Timeout ./algo
version: "3"

vars:
  # internal/tools only pins versions, and has no code to check.
  NESTED_MODULES:
    sh: find . -name '.?*' -prune -o -name testdata -prune -o -name go.mod -print | sed 's|/go.mod$||' | grep -vxF -e . -e ./internal/tools | sort
  # Checks that only read types need not wait for optimized code.
  TYPES_ONLY: GOFLAGS="-buildvcs=false '-gcflags=all=-N -l -dwarf=false'"
  PACKAGES: '{{.CLI_ARGS | default "./..."}}'
  LINTER: '{{joinPath .ROOT_DIR ".ci/tool" | shellQuote}} golangci-lint'
  # Once LINTER has run, this skips the second that it takes to find it up to date.
  BUILT_LINTER: '{{joinPath .ROOT_DIR ".cache/bin/golangci-lint" | shellQuote}}'

tasks:
  default:
    silent: true
    cmd: "{{shellQuote .TASK_EXE}} --list"

  test:
    desc: Test the library
    cmd: go test {{.PACKAGES}}

  race:
    desc: Test the library under the race detector
    cmd: go test -race -shuffle=on -vet=off {{.PACKAGES}}

  interleave:
    desc: Run the lock-free parts in every order of their atomic steps
    cmd: go test -race -vet=off -tags interleave {{.CLI_ARGS}} ./internal/testing/interleave

  test:nested:
    desc: Test the nested modules (needs curl, wrk, redis-server and redis-benchmark)
    cmds:
      # The analyzer starts no goroutine, so -race would only slow it down.
      - for: { var: NESTED_MODULES }
        cmd: go test -C {{.ITEM}} -vet=off {{if ne .ITEM "./exec/sendersvet"}}-race {{end}}./...

  wine:
    desc: Test what depends on the system as windows/amd64, under Wine
    cmd: .ci/wine -vet=off {{.CLI_ARGS | default "./backend/... ./coio ./examples/... ./internal/loop ./internal/sock ./internal/testing/suite ./task"}}

  kernel:
    desc: Test the contexts on Linux 6.1 under QEMU; test flags go after --
    cmd: .ci/kernel {{.CLI_ARGS}}

  cover:
    desc: Measure the library's statement coverage, counting tests of any package
    vars:
      LIBRARY:
        sh: go list ./... | grep -v -e /examples/ -e /internal/testing/ | paste -s -d , -
    cmds:
      - mkdir -p .cache
      - go test -coverpkg={{.LIBRARY}} -coverprofile=.cache/cover.out {{.PACKAGES}} | sed 's/coverage:.*//'
      - go tool cover -html=.cache/cover.out -o .cache/cover.html
      - go tool cover -func=.cache/cover.out | tail -n 1
    set: [pipefail]

  soak:
    desc: Soak the real contexts for ten minutes, on Linux; flags go after --
    cmd: go run -race -gcflags=github.com/coio-go/senders/...=-d=checkptr=2 ./internal/testing/soak {{.CLI_ARGS}}

  soak:short:
    desc: Soak them for as long as CI does
    cmd:
      task: soak
      vars: { CLI_ARGS: "-duration 15s {{.CLI_ARGS}}" }

  bench:
    desc: Run the benchmarks against the peers; flags go after --
    cmd: go run -C bench . {{.CLI_ARGS}}

  fmt:
    desc: Format the Go files of every module
    cmd: "{{.LINTER}} fmt"

  vet:
    desc: Run go vet on every module
    cmds:
      - go vet ./...
      - go vet -tags interleave ./internal/testing/interleave ./internal/lockfree/...
      - for: { var: NESTED_MODULES }
        cmd: go vet -C {{.ITEM}} ./...

  vet:cross:
    desc: Run go vet on the library for the systems and processors that lint does not cover
    cmds:
      - for: [freebsd/arm64, linux/386]
        cmd: GOOS={{dir .ITEM}} GOARCH={{base .ITEM}} {{.TYPES_ONLY}} go vet ./...

  lint:
    desc: Run golangci-lint on every module, and on what differs on Windows and macOS
    cmds:
      - "{{.LINTER}} fmt --diff"
      - "{{.BUILT_LINTER}} run ./..."
      # A package whose files are all built everywhere needs no second look.
      - for: [windows/amd64, darwin/arm64]
        cmd: |
          export GOOS={{dir .ITEM}} GOARCH={{base .ITEM}} {{.TYPES_ONLY}}
          {{.BUILT_LINTER}} run $(go list -f '{{`{{if .IgnoredGoFiles}}{{.Dir}}{{end}}`}}' ./...)
      # The tag race makes Go compile the standard library again.
      - "{{.TYPES_ONLY}} {{.BUILT_LINTER}} run --build-tags interleave,race ./internal/testing/interleave ./internal/lockfree/... ./internal/testing/testenv ./internal/sock ./backend"
      - for: { var: NESTED_MODULES }
        cmd: cd {{.ITEM}} && {{.BUILT_LINTER}} run ./...

  analyze:
    desc: Run sendersvet on the examples, or on the packages after --
    cmds:
      - go build -C exec/sendersvet -o ../../.cache/bin/
      - go vet -vettool=.cache/bin/sendersvet {{.CLI_ARGS | default "./examples/..."}}

  apidiff:
    desc: Fail if the API breaks that of the release, or of BASE=<commit>, and the changelog does not say so
    cmd: .ci/apidiff {{if .BASE}}{{shellQuote .BASE}}{{end}}

  ci:
    desc: Run every check as CI does, and time each
    cmd: .ci/run
