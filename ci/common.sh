# shellcheck shell=bash
# What the scripts in ci/ share. PEAT_BUILD names the build folder.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that read this one
build=$(realpath -m "${PEAT_BUILD:-$root/build}")

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# install_packages LIST...: installs what is missing from these files of Debian packages.
install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here: what $* name must be installed already." >&2
        return
    fi
    local installed
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
    while read -r package; do
        grep -qxF "$package" <<<"$installed" || missing+=("$package")
    done < <(awk '$1 ~ /^[a-z0-9]/ { sub(/\r/, ""); print $1 }' "$@" | sort -u)
    [ ${#missing[@]} -gt 0 ] || return 0
    local advice="as root, run: apt-get install ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || fail "there is no sudo; $advice"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq update || fail "cannot update the list of packages; $advice"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 \
        install -y --no-install-recommends "${missing[@]}" >/dev/null || fail "cannot install; $advice"
}

# build_peat FOLDER [CMAKE_OPTION...]
build_peat() {
    ! command -v ninja >/dev/null || local -x CMAKE_GENERATOR=Ninja
    cmake -S "$root" -B "$@"
    cmake --build "$1" --parallel "$(nproc)"
}

# run_tests FOLDER [CTEST_OPTION...]
run_tests() {
    ctest --output-on-failure --no-tests=error --timeout 1200 --parallel "$(nproc)" --test-dir "$@"
    echo "Skipped, by reason:"
    grep -o "\\.\\.\\. skipped .*" "$1/Testing/Temporary/LastTest.log" | cut -d' ' -f3- | sort | uniq -c || echo none
}
