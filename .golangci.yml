version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, unconvert]
  # CI runs go vet itself.
  disable: [govet]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
