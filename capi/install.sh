#!/bin/sh
# Installs the headers, both libraries and qvm.pc, after `cargo build --release -p qvm-capi`.
set -eu
if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    echo "usage: $0 PREFIX [FOLDER_WITH_THE_LIBRARIES]" >&2
    exit 2
fi
here=$(dirname "$0")
built=${2:-$here/../target/release}
install -d "$1/include" "$1/lib/pkgconfig"
install -m 644 "$built/libqvm_capi.a" "$built/libqvm_capi.so" "$1/lib"
install -m 644 "$here/include/qvm.h" "$here/include/qvm_engine.h" "$1/include"
install -m 644 "$here/qvm.pc" "$1/lib/pkgconfig"
