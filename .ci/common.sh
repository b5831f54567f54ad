# What the scripts in this folder share. They source it from the repository's root.
export CARGO_INCREMENTAL=0
target_dir=$(realpath -m "${CARGO_TARGET_DIR:-target}")
windows=x86_64-pc-windows-gnu

# Installs these Debian packages, unless all are there.
install_packages() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
}

# Succeeds if the Rust on the PATH can build for this target, as after `rustup target add`.
has_target() {
    [ -d "$(rustc --print target-libdir --target "$1")" ]
}

# Puts conda-forge's Rust of a release on the PATH, with further packages of that release.
# Usage: use_conda_rust RELEASE PACKAGE...
use_conda_rust() {
    local release=$1 toolchain=$target_dir/rust-$1
    local packages=(rust rust-std-x86_64-unknown-linux-gnu "${@:2}")
    [ -d "$toolchain" ] || micromamba create -y -q -p "$toolchain" -c conda-forge --no-deps "${packages[@]/%/=$release}"
    PATH="$toolchain/bin:$PATH"
}

# Makes `cargo build --target $windows` work, with MinGW.
prepare_windows_build() {
    install_packages gcc-mingw-w64-x86-64-win32
    has_target $windows && return
    use_conda_rust 1.95 rust-src
    has_target $windows && return
    # conda-forge has no standard library for this target, so build it from its source, once.
    local crate libraries
    crate=$(mktemp -d)
    libraries=$(rustc --print target-libdir --target $windows)
    cargo init --quiet --lib --vcs none --name empty "$crate"
    RUSTC_BOOTSTRAP=1 cargo build --manifest-path "$crate/Cargo.toml" --target-dir "$crate/target" --release \
        --target $windows -Zbuild-std=std,panic_abort,test
    install -D -t "$libraries" "$crate/target/$windows"/release/deps/*.{rlib,rmeta}
    rm -r "$crate"
}

# Makes `wine PROGRAM` work, in a Windows folder tree of its own.
prepare_wine() {
    install_packages wine wine64 gcc-mingw-w64-x86-64-win32
    # Without Mono and Gecko, which Wine would offer to download.
    export WINEPREFIX=$target_dir/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8
    # Rust takes its random numbers from this library, which Windows 10 has and Wine 8 lacks.
    local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    [ -d "$WINEPREFIX" ] || wine wineboot --init
    [ -f "$library" ] || x86_64-w64-mingw32-gcc -shared -o "$library" -x c - <<'END'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T length) { return RtlGenRandom(bytes, length); }
END
}
