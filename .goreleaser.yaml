version: 2
project_name: rollwatch

before:
  hooks:
    - mkdir -p bin/completions
    - sh -c 'for shell in bash zsh fish powershell; do CGO_ENABLED=0 go run -trimpath ./cmd/rollwatch completion $shell > bin/completions/rollwatch.$shell || exit; done'
    - mv bin/completions/rollwatch.powershell bin/completions/rollwatch.ps1

builds:
  - main: ./cmd/rollwatch
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/*.md
      - src: bin/completions/*
        dst: completions
        strip_parent: true

nfpms:
  - formats: [deb, rpm]
    description: Apply Kubernetes manifests, watch the rollout and exit with a verdict.
    homepage: https://github.com/rollwatch/rollwatch
    maintainer: The rollwatch project
    license: Apache-2.0
    section: admin
    contents:
      - src: /usr/bin/rollwatch
        dst: /usr/bin/kubectl-rollwatch
        type: symlink
      - src: LICENSE
        dst: /usr/share/doc/rollwatch/copyright
      - src: bin/completions/rollwatch.bash
        dst: /usr/share/bash-completion/completions/rollwatch
      - src: bin/completions/rollwatch.fish
        dst: /usr/share/fish/vendor_completions.d/rollwatch.fish
      - src: bin/completions/rollwatch.zsh
        dst: /usr/share/zsh/vendor-completions/_rollwatch
        packager: deb
      - src: bin/completions/rollwatch.zsh
        dst: /usr/share/zsh/site-functions/_rollwatch
        packager: rpm

checksum:
  name_template: checksums.txt

snapshot:
  # Without a tag, .Version is 0.0.0.
  version_template: "{{ .Version }}-snapshot.{{ .ShortCommit }}"

release:
  # Named here so that a clone without a remote can check this file and build a snapshot.
  github:
    owner: rollwatch
    name: rollwatch
  prerelease: auto
