#!/bin/sh
# Usage: symbol_seeds.sh SOURCE DIRECTORY. Builds a small library in each way that the symbol fuzzers start from.
set -eu
source=$1
mkdir -p "$2"
cd "$2"

build() {
    name=$1
    shift
    "$@" -O2 -shared -fPIC -nostdlib -Wl,-N,--build-id,--no-warn-rwx-segments "$source" -o "$name"
}

# The fuzzer writes what follows the marker to input.dwp.
join() {
    { cat "$1" && printf 'NEXT FILE' && cat input.dwp; } >"$1.joined"
    mv "$1.joined" "$1"
}

build gcc5 gcc -gdwarf-5
build gcc3 gcc -gdwarf-3
build clang5 clang -gdwarf-5 -ffunction-sections
objcopy --compress-debug-sections=zlib gcc5 zlib
objcopy --compress-debug-sections=zlib-gnu gcc5 zdebug
objcopy --compress-debug-sections=zstd gcc5 zstd
objcopy --strip-debug gcc5 symbols
xz -0 --force symbols
objcopy --strip-all --add-section .gnu_debugdata=symbols.xz gcc5 mini

for version in 4 5; do
    clang -gdwarf-$version -gsplit-dwarf -O2 -fPIC -ffunction-sections -c "$source" -o split.o
    ld -shared -N --no-warn-rwx-segments split.o -o package$version
    llvm-dwp-19 split.dwo -o input.dwp
    join package$version
done
clang -g -gsplit-dwarf -O2 -fPIC -Xclang -split-dwarf-file -Xclang input.dwp -c "$source" -o split.o
ld -shared -N --no-warn-rwx-segments split.o -o object
mv split.dwo input.dwp
join object

cp gcc5 dwz
cp gcc5 twin
dwz -m input.dwp -M input.dwp dwz twin
join dwz

for start in $(seq 10 49); do echo "${start}0 2$start name $start"; done >perf-map
