# .ci/task runs these targets with the pinned Task, which need not be installed:
#
#   .ci/task lint
#   .ci/task race -- -run Timeout ./algo
version: "3"

vars:
  PACKAGES: '{{.CLI_ARGS | default "./..."}}'

tasks:
  default:
    silent: true
    cmd: "{{shellQuote .TASK_EXE}} --list"

  test:
    desc: Test the library
    cmd: go test {{.PACKAGES}}

  race:
    desc: Test the library under the race detector
    cmd: .ci/check race {{.CLI_ARGS}}

  interleave:
    desc: Run the lock-free parts in every order of their atomic steps
    cmd: .ci/check interleave {{.CLI_ARGS}}

  test:nested:
    desc: Test the nested modules (needs curl, wrk, redis-server and redis-benchmark)
    cmd: .ci/check test:nested

  wine:
    desc: Test what depends on the system as windows/amd64, under Wine
    cmd: .ci/check wine {{.CLI_ARGS}}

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
    cmd: .ci/check soak {{.CLI_ARGS}}

  soak:short:
    desc: Soak them for as long as CI does
    cmd: .ci/check soak:short {{.CLI_ARGS}}

  bench:
    desc: Run the benchmarks against the peers; flags go after --
    cmd: go run -C bench . {{.CLI_ARGS}}

  fmt:
    desc: Format the Go files of every module
    cmd: .ci/tool golangci-lint fmt

  vet:
    desc: Run go vet on every module
    cmd: .ci/check vet

  vet:cross:
    desc: Run go vet on the library for the systems and processors that lint does not cover
    cmd: .ci/check vet:cross

  lint:
    desc: Run golangci-lint on every module, and on what differs on Windows and macOS
    cmd: .ci/check lint

  analyze:
    desc: Run sendersvet on the examples, or on the packages after --
    cmd: .ci/check analyze {{.CLI_ARGS}}

  apidiff:
    desc: Fail if the API breaks that of the release, or of BASE=<commit>, and the changelog does not say so
    cmd: .ci/apidiff {{if .BASE}}{{shellQuote .BASE}}{{end}}

  ci:
    desc: Run every check as CI does, and time each
    cmd: .ci/run
