version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    errcheck:
      exclude-functions: # closing read-only resources, and printing human-readable output
        - (io.Closer).Close
        - (*os.File).Close
        - (net.Listener).Close
        - (*database/sql.Rows).Close
        - fmt.Fprintln
        - fmt.Fprintf

formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 120, tab-len: 1, reformat-tags: false}
  exclusions:
    paths: [_test\.go] # test tables are more readable with one case per line
