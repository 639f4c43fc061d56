version: 2
project_name: patchbay

builds:
  - main: ./cmd/patchbay
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/patchbay-mcp/patchbay/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [LICENSE, README.md, README.zh.md, CHANGELOG.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - formats: [deb]
    description: Connects any model to any MCP server
    maintainer: Patchbay maintainers
    license: Apache-2.0
    section: utils
    contents:
      - { src: LICENSE, dst: /usr/share/doc/patchbay/copyright }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-dev.{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
