# Sourced by the other scripts, from the root of the project.

cache=$PWD/target/ci
cross_rust=$cache/cross-1.96.0

# Nothing here is to touch the user's own cache of compiled code.
export QVM_CACHE=off

step() { printf '\n== %s (at %s s)\n' "$1" "$SECONDS"; }

# Installs the packages, unless they are all there.
install_packages() {
    local missing=() package sudo=
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$EUID" = 0 ] || sudo=sudo
    # A source that we do not need may be down. If ours is, the next command fails.
    $sudo apt-get -qq update || true
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
}

# Runs an apt tool on package lists of our own, which cover arm64 too and need no root.
own_apt() {
    local sources=sources.list.d/debian.sources
    [ -f /etc/apt/$sources ] || sources=sources.list
    mkdir -p "$cache/apt/lists/partial" "$cache/apt/cache"
    "$1" -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt/cache" \
        -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::Etc::SourceList=$sources -o Dir::Etc::SourceParts=- "${@:2}"
}

# Unpacks packages into a new folder, which appears whole or not at all.
unpack_packages() {
    local folder=$1 package
    rm -rf "$folder.partial"
    mkdir -p "$folder.partial"
    (cd "$folder.partial" && own_apt apt-get -qq download "${@:2}")
    for package in "$folder.partial"/*.deb; do
        dpkg -x "$package" "$folder.partial"
        rm "$package"
    done
    mv "$folder.partial" "$folder"
}

# Gets real maps and bots, and names their folder for the tests.
unpack_openarena() {
    if [ ! -d "$cache/openarena" ]; then
        own_apt apt-get -qq update
        unpack_packages "$cache/openarena" openarena-{data,081-maps,081-misc,081-players,085-data,088-data}
    fi
    export QVM_BASEPATH=$cache/openarena/usr/share/games/openarena
}

# Runs the command as the tests build it. `cargo run` chooses other features, and would build again.
built_qvm() {
    cargo test --quiet --workspace --test cli --no-run && "${CARGO_TARGET_DIR:-target}/debug/qvm" "$@"
}

# Runs cargo from conda-forge's Rust, which has other systems' standard libraries and glibc 2.17.
cross_cargo() {
    if [ ! -e "$cross_rust/complete" ]; then
        command -v micromamba >/dev/null || { echo "Building for other systems needs micromamba" >&2 && exit 1; }
        rm -rf "$cross_rust"
        micromamba create --quiet --yes --prefix "$cross_rust" --channel conda-forge sysroot_linux-64=2.17 \
            rust{,-src,-std-{aarch64-apple-darwin,wasm32-unknown-unknown}}=1.96.0 >&2
        touch "$cross_rust/complete"
    fi
    # The variable allows -Zbuild-std, and is always set so that the builds share their build scripts.
    PATH=$cross_rust/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$PWD/target/cross \
        CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-conda-linux-gnu-gcc cargo "$@"
}

# There is no package of the standard library for MinGW, so this builds it.
windows_cargo() {
    install_packages gcc-mingw-w64-x86-64-win32
    cross_cargo "$1" -Zbuild-std=std,panic_unwind --target x86_64-pc-windows-gnu "${@:2}"
}

# The short match that every platform must play to the same state.
match_players=4
match_seconds=10
match_options=(--players $match_players --seconds $match_seconds)
state_in_json() { grep -o '"state": *"[0-9a-f]*"' | cut -d'"' -f4; }
require_native_state() {
    local expected
    expected=$(built_qvm play "$QVM_QAGAME" "${match_options[@]}" --json | state_in_json)
    echo "$1: $2, and on x86-64 Linux: $expected"
    [ "$2" = "$expected" ]
}
