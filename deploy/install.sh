#!/bin/sh
# Installs a release of mcp-referee, after checking it against the release's checksums.
#   REFEREE_VERSION       such as v1.2.3; the latest by default
#   REFEREE_INSTALL_DIR   ~/.local/bin by default
#   REFEREE_RELEASES_URL  a mirror of the project's releases
set -eu

build="go install github.com/mcp-referee/mcp-referee/cmd/mcp-referee@latest"

fail() {
  echo "Could not install mcp-referee: $1" >&2
  exit 1
}

download() {
  curl -fsSL --retry 2 --proto-redir =https -o "$work/$1" "$from/$1" ||
    fail "$from/$1 could not be downloaded. Check REFEREE_VERSION, or build it: $build"
}

# All is done in a function, so that a script that was cut off in transit does nothing.
main() {
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    *) fail "there are releases for Linux and macOS, not for $(uname -s). On Windows, use WSL." ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there are releases for amd64 and arm64, not for $(uname -m)." ;;
  esac
  command -v curl >/dev/null || fail "curl is needed to download it."

  releases=${REFEREE_RELEASES_URL:-https://github.com/mcp-referee/mcp-referee/releases}
  version=${REFEREE_VERSION:-latest}
  from=${releases%/}/download/v${version#v}
  [ "$version" != latest ] || from=${releases%/}/latest/download
  dir=${REFEREE_INSTALL_DIR:-$HOME/.local/bin}
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT

  download checksums.txt
  line=$(grep -E "^[0-9a-f]{64}  mcp-referee_v[0-9A-Za-z.-]+_${os}_${arch}\.tar\.gz\$" "$work/checksums.txt") || fail "$from has no archive for $os/$arch."
  archive=${line##* }
  download "$archive"
  if command -v sha256sum >/dev/null; then sum=$(sha256sum <"$work/$archive"); else sum=$(shasum -a 256 <"$work/$archive"); fi
  [ "${sum%% *}" = "${line%% *}" ] || fail "$archive does not match its checksum, so nothing was changed. Try again."

  # The rename replaces a program that is running, and never leaves half of one.
  tar -xzf "$work/$archive" -C "$work" mcp-referee
  staged=$dir/.mcp-referee.$$
  trap 'rm -rf "$work" "$staged"' EXIT
  { mkdir -p "$dir" && install -m 755 "$work/mcp-referee" "$staged"; } || fail "$dir cannot be written to. Set REFEREE_INSTALL_DIR to a folder that can."
  installed=$("$staged" --version) || fail "$archive does not run on this machine, so nothing was changed. Build it: $build"
  mv -f "$staged" "$dir/mcp-referee"
  echo "Installed mcp-referee $installed in $dir."
  case :$PATH: in
    *:"$dir":*) ;;
    *) echo "Add $dir to your PATH." ;;
  esac
}

main
