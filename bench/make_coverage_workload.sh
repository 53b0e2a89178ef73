#!/bin/sh
# Builds googletest's own tests with coverage, and runs them: C++ with very many templates.
# It leaves in DIR the sources (src/), 9 programs and 4 libraries (build/), the raw profiles (raw/),
# their sum (all.profdata), and the list of binaries (objects.txt, and as arguments objects.rsp).
set -eu
[ $# -eq 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
# googletest includes its headers with -isystem, and clang maps those only with this flag.
flags="-O0 -w -fprofile-instr-generate -fcoverage-mapping -mllvm -system-headers-coverage"
mkdir -p "$1"
cd "$1"
set -- gmock-actions_test gmock-more-actions_test gmock-function-mocker_test \
    gmock-matchers-arithmetic_test gmock-matchers-comparisons_test gmock-matchers-containers_test \
    gmock-matchers-misc_test googletest-printers-test gtest_unittest
[ -d src ] || cp -R /usr/src/googletest src

# CMake's own probes would leave profiles behind.
LLVM_PROFILE_FILE=/dev/null cmake -S src -B build -G Ninja -Wno-dev \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_STANDARD=17 \
    -DCMAKE_CXX_FLAGS="$flags" \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld \
    -DBUILD_SHARED_LIBS=ON -DINSTALL_GTEST=OFF -Dgtest_build_tests=ON -Dgmock_build_tests=ON
ninja -C build -j"$(nproc)" "$@"

rm -rf raw
: >objects.txt
for name; do
    program=$(find "$PWD/build" -type f -name "$name")
    echo "$program" >>objects.txt
    # Two shards a program, as CI would run it. A failed test still leaves its counts.
    for shard in 0 1; do
        GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$shard \
            LLVM_PROFILE_FILE="$PWD/raw/$name-$shard-%m.profraw" \
            "$program" --gtest_filter='-*Death*' || echo "$0: $name, shard $shard, failed" >&2
    done
done
find "$PWD/build/lib" -type f -name '*.so*' | sort >>objects.txt
sed 's/.*/-object "&"/' objects.txt >objects.rsp
llvm-profdata-22 merge -sparse -o all.profdata raw
