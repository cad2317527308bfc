version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        shipped-code:
          files: ["**/pkg/**", "**/cmd/rollwatch/**", "!$test"]
          deny:
            - pkg: github.com/rollwatch/rollwatch/internal/sandbox
              desc: the sandbox stays out of the shipped binary
  exclusions:
    presets:
      # Unchecked errors from Close, Print and the like.
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
