version: "2"

run:
  timeout: 15m
  build-tags: [containers, current, upgrade]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - intrange
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - sloglint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: k8s.io/kubernetes, desc: "it cannot be imported without replace directives"}
            - {pkg: github.com/pkg/errors, desc: "use github.com/cockroachdb/errors"}
        # Imports run one way: eventlog <- projector <- scheduler <- replay <- cmd <- test.
        eventlog:
          files: ["${base-path}/eventlog/**"]
          deny:
            - &projector {pkg: github.com/berth-scheduler/berth/projector, desc: "imports run one way"}
            - &scheduler {pkg: github.com/berth-scheduler/berth/scheduler, desc: "imports run one way"}
            - &replay {pkg: github.com/berth-scheduler/berth/replay, desc: "imports run one way"}
            - &cmd {pkg: github.com/berth-scheduler/berth/cmd, desc: "imports run one way"}
            - &test {pkg: github.com/berth-scheduler/berth/test, desc: "imports run one way"}
        projector:
          files: ["${base-path}/projector/**"]
          deny: [*scheduler, *replay, *cmd, *test]
        scheduler:
          files: ["${base-path}/scheduler/**"]
          deny: [*replay, *cmd, *test]
        replay:
          files: ["${base-path}/replay/**"]
          deny: [*cmd, *test]
        cmd:
          files: ["${base-path}/cmd/**"]
          deny: [*test]
    exhaustive:
      default-signifies-exhaustive: true
      explicit-exhaustive-switch: true
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|After|Sleep)$', msg: "a decision is a function of the log: take the time from the last event"}
        - {pattern: '^rand\.', msg: "a decision is a function of the log: no randomness"}
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
    gocyclo:
      min-complexity: 30
    govet:
      enable: [nilness, sortslice, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-return
        - name: exported
          arguments: [disable-stuttering-check]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    presets: [std-error-handling]
    rules:
      # Only the fold and the core are pure.
      - linters: [forbidigo]
        path-except: '^(projector/[^/]+\.go|scheduler/([^/]+\.go|internal/))'
      - linters: [forbidigo, gocyclo]
        path: _test\.go

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/berth-scheduler/berth]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
