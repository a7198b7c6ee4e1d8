# Builds a release from a tag: archives for Linux, macOS and Windows, their checksums, and an image.
# CONTRIBUTING.md says how to run it.
version: 2
project_name: planward

builds:
  - env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w] # Go itself records the tag as the version.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - name_template: "planward_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README.md, CHANGELOG.md]

checksum:
  name_template: checksums.txt

dockers:
  - goarch: amd64
    dockerfile: deploy/release.Dockerfile
    use: buildx
    build_flag_templates: [--platform=linux/amd64]
    image_templates: ["ghcr.io/planward/planward:{{ .Version }}-amd64"]
  - goarch: arm64
    dockerfile: deploy/release.Dockerfile
    use: buildx
    build_flag_templates: [--platform=linux/arm64]
    image_templates: ["ghcr.io/planward/planward:{{ .Version }}-arm64"]

docker_manifests:
  - name_template: "ghcr.io/planward/planward:{{ .Version }}"
    image_templates: &images
      - "ghcr.io/planward/planward:{{ .Version }}-amd64"
      - "ghcr.io/planward/planward:{{ .Version }}-arm64"
  - name_template: ghcr.io/planward/planward:latest
    skip_push: auto # A pre-release is not the latest.
    image_templates: *images

changelog:
  disable: true # CHANGELOG.md holds the notes.

release:
  github: {owner: planward, name: planward}
  prerelease: auto
