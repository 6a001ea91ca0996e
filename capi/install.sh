#!/bin/sh
# Installs the headers, the libraries and their pkg-config and CMake files, after
# `cargo build --release -p qvm-capi`. Nothing names the prefix, so it can be moved afterwards.
set -eu
if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    echo "usage: $0 PREFIX [FOLDER_WITH_THE_LIBRARIES]" >&2
    exit 2
fi
prefix=$1
here=$(dirname "$0")
# A package has its own version, and a clone the workspace's.
manifest=$here/Cargo.toml
if grep -q '^version\.workspace' "$manifest"; then
    manifest=$here/../Cargo.toml
fi
version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$manifest" | head -1)

target_folder() {
    cargo metadata --no-deps --format-version 1 --manifest-path "$here/Cargo.toml" 2>/dev/null |
        sed -n 's/.*"target_directory":"\([^"]*\)".*/\1/p' | grep . ||
        echo "${CARGO_TARGET_DIR:-$here/../target}"
}
built=${2:-$(target_folder)/release}

if [ -f "$built/libqvm_capi.so" ]; then
    shared=lib/libqvm_capi.so.$version
    system_libraries="-lpthread -lm -ldl -lrt -lutil"
    made=libqvm_capi.so
elif [ -f "$built/libqvm_capi.dylib" ]; then
    shared=lib/libqvm_capi.dylib
    system_libraries="-lm"
    made=libqvm_capi.dylib
elif [ -f "$built/libqvm_capi.dll.a" ]; then
    shared=bin/qvm_capi.dll
    system_libraries="-lntdll -luserenv -lws2_32 -ldbghelp"
    made=qvm_capi.dll
else
    echo "$0: $built has no library: run \`cargo build --release -p qvm-capi\`, or name its folder" >&2
    exit 1
fi

install -d "$prefix/include" "$prefix/lib/pkgconfig" "$prefix/lib/cmake/qvm" "$prefix/${shared%/*}"
install -m 644 "$here/include/qvm.h" "$here/include/qvm_engine.h" "$prefix/include"
install -m 644 "$built/libqvm_capi.a" "$prefix/lib"
install -m 755 "$built/$made" "$prefix/$shared"
case $made in
*.so)
    ln -sf "${shared##*/}" "$prefix/lib/libqvm_capi.so.0"
    ln -sf libqvm_capi.so.0 "$prefix/lib/libqvm_capi.so"
    ;;
*.dll) install -m 644 "$built/libqvm_capi.dll.a" "$prefix/lib" ;;
esac

fill_in() {
    sed -e "s|@VERSION@|$version|" -e "s|@SHARED@|$shared|" -e "s|@SYSTEM_LIBRARIES@|$system_libraries|" \
        "$here/package/$1.in" >"$prefix/$2/$1"
    chmod 644 "$prefix/$2/$1"
}
fill_in qvm.pc lib/pkgconfig
fill_in qvmConfig.cmake lib/cmake/qvm
fill_in qvmConfigVersion.cmake lib/cmake/qvm
