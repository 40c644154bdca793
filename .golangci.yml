# Run with `task lint`, which uses the version pinned in internal/tools/go.mod.
#
# gosec is left out: here its findings are the integer conversions and unsafe
# pointers that system calls require. govet's unsafeptr checks the latter.
version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    errcheck:
      exclude-functions:
        # The error is that of a terminal or a log, with nowhere to report it.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    errorlint:
      # Formatting with %v is how an error is kept out of the chain on purpose.
      errorf: false
    govet:
      enable:
        - deepequalerrors
        - nilness
        - reflectvaluecompare
        - sortslice
        - unusedwrite
    nolintlint:
      require-explanation: true
      require-specific: true
      # A finding may exist for one GOOS only, where its directive is needed.
      allow-unused: true
    revive:
      rules:
        - name: atomic
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: duplicated-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          # task.Task and exec.Sender read well, and follow P2300's names.
          arguments: [disable-stuttering-check]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: use-any
        - name: var-declaration
        - name: waitgroup-by-value

  exclusions:
    rules:
      # A deferred Close releases what was read or has already failed. Code
      # that needs the error calls Close itself, and that call is checked.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\w*\(.*\)$'
      # Tests close peers and fixtures in passing.
      - linters: [errcheck]
        path: _test\.go$
        text: '\.Close\w*` is not checked'
      # Tests compare with == to show that an error arrives unwrapped.
      - linters: [errorlint]
        path: _test\.go$
      # A test's helper takes what it varies as a parameter, for the reader.
      - linters: [unparam]
        path: _test\.go$
        text: always receives

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/coio-go/senders]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
