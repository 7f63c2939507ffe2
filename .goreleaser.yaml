# See docs/install.md.
version: 2
project_name: baton
# A dot folder, so that `go test ./...` passes over it.
dist: .release/dist

before:
  hooks:
    - go run ./ui/internal/manual .release/share v{{ .Version }}

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/ui.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - docs/*.md
      - assets/workbench.svg
      - src: .release/share/**/*
        dst: share

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    section: devel
    maintainer: Baton maintainers <maintainers@users.noreply.baton.example>
    description: |-
      terminal workbench for coding agents that share one checkout
      One agent at a time holds the turn and may write; the others read or wait.
    suggests: [bubblewrap, git]
    scripts:
      postinstall: ui/internal/apparmor/deb/postinst
      postremove: ui/internal/apparmor/deb/postrm
    contents:
      - src: .release/share/man/man1/baton.1.gz
        dst: /usr/share/man/man1/baton.1.gz
      - src: .release/share/bash-completion/completions/baton
        dst: /usr/share/bash-completion/completions/baton
      - src: .release/share/zsh/site-functions/_baton
        dst: /usr/share/zsh/vendor-completions/_baton
      - src: .release/share/fish/vendor_completions.d/baton.fish
        dst: /usr/share/fish/vendor_completions.d/baton.fish
      - src: .release/share/baton/apparmor/baton
        dst: /usr/share/baton/apparmor/baton
      - src: README.md
        dst: /usr/share/doc/baton/README.md
      - src: docs/*.md
        dst: /usr/share/doc/baton/docs/

changelog:
  use: git

release:
  github: {owner: baton, name: baton}
  draft: true
