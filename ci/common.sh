# shellcheck shell=bash
# What the checks in this folder share. They source it from the repository's root.

fail() {
    echo "ci/${0##*/}: $*" >&2
    exit 1
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || fail "$output"$'\n'"this failed: $*"
}

# build_targets TARGET...: builds them in BUILD (default: build), and sets `build` to its full path.
# A folder that is configured already keeps its settings.
build_targets() {
    build=$(realpath -m "${BUILD:-build}")
    [[ -f $build/CMakeCache.txt ]] || quietly cmake -S . -B "$build" -DDLSHAKE_TESTS=OFF
    quietly cmake --build "$build" --parallel "$(nproc)" --target "$@"
}

# expect_status STATUS COMMAND...
expect_status() {
    local wanted=$1 status=0
    shift
    "$@" || status=$?
    ((status == wanted)) || fail "the status was $status, not $wanted: $*"
}
