#!/bin/sh
# Installs nur under ~/.local, or under the directory given: sh install.sh [PREFIX]
set -eu

version='@VERSION@'
url='@URL@'
checksums='@CHECKSUMS@'

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

platform() {
    machine=$(uname -m | sed 's/arm64/aarch64/')
    system=$(uname -s | sed 's/Darwin/macos/; s/Linux/linux/')
    printf '%s-%s' "$machine" "$system"
}

# fetch FILE DESTINATION: from beside this script, or else from the release's address.
fetch() {
    beside=$(dirname -- "$0")/$1
    if [ -f "$beside" ]; then
        cp -- "$beside" "$2"
    elif [ -z "$url" ]; then
        fail "$1 must be in the same directory as this script"
    elif command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --output "$2" "$url/$1"
    else
        wget -q -O "$2" "$url/$1"
    fi
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

main() {
    prefix=${1:-$HOME/.local}
    case $prefix in
    -*) fail 'usage: sh install.sh [PREFIX]' ;;
    /*) ;;
    *) prefix=$PWD/$prefix ;;
    esac
    name=nur-$version-$(platform)
    expected=$(printf '%s' "$checksums" | awk -v file="$name.tar.gz" '$2 == file { print $1 }')
    [ -n "$expected" ] || fail "nur $version has no build for $(platform); build it with Cargo"

    mkdir -p "$prefix/bin" "$prefix/share"
    # On the program's own file system, so that the last step is one rename.
    scratch=$(mktemp -d "$prefix/bin/.nur-install.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' HUP INT TERM
    fetch "$name.tar.gz" "$scratch/archive" || fail "could not fetch $name.tar.gz"
    [ "$(sha256 <"$scratch/archive")" = "$expected" ] || fail "$name.tar.gz does not match its checksum"
    tar -xzof "$scratch/archive" -C "$scratch"
    "$scratch/$name/bin/nur" --version >/dev/null || fail 'this build does not run here; build nur with Cargo'
    cp -R "$scratch/$name/share/." "$prefix/share"
    mv -f "$scratch/$name/bin/nur" "$prefix/bin/nur"

    printf 'Installed nur %s as %s/bin/nur\n' "$version" "$prefix"
    case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) printf 'Add %s/bin to your PATH to run it as nur.\n' "$prefix" ;;
    esac
}

# Last, so that a script that was cut off on its way here does nothing.
main "$@"
