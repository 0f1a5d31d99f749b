version: 2
project_name: rondo

builds:
  # The Oracle driver requires cgo. Zig cross-compiles it against glibc 2.17 (Oracle Linux 7), so that the
  # binary does not depend on the glibc of the build machine. The driver loads Instant Client only when it is used.
  - id: linux
    main: ./cmd/rondo
    no_main_check: true # a GoReleaser that was built with an older Go cannot parse generic methods
    goos: [linux]
    goarch: [amd64, arm64]
    env:
      - CGO_ENABLED=1
      - CC=zig cc -target {{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-linux-gnu.2.17
    tags: [netgo, osusergo] # resolve names as the static builds do
    flags: [-trimpath]
    ldflags: &ldflags ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: &timestamp "{{ .CommitTimestamp }}"
  # These have no Oracle driver. On Linux they need no C library, so they also run on Alpine.
  - id: static
    main: ./cmd/rondo
    no_main_check: true
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: *ldflags
    mod_timestamp: *timestamp

archives:
  - id: linux
    ids: [linux]
    formats: [tar.gz]
    files: &files [LICENSE, README.md, CHANGELOG.md, docs/*, deploy/*]
  - id: static
    ids: [static]
    name_template: '{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}{{ if eq .Os "linux" }}_static{{ end }}'
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: *files

checksum:
  name_template: checksums.txt

changelog:
  disable: true # the release notes are in CHANGELOG.md

release:
  draft: true
