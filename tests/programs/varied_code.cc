// varied_code CASE: runs one kind of code between two traps, for comparing bursts with single
// steps. Every result steers branches, so a wrong value shows as a wrong branch.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <immintrin.h>
#include <map>
#include <stdexcept>
#include <string>
#include <sys/mman.h>

namespace {

constexpr size_t page = 4096;
volatile uint64_t seed = 12345, ones;
alignas(page) char memory[6 * page];

[[gnu::noinline]] void observe(uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    for (int bit = 60; bit < 64; bit++)
        if (value >> bit & 1)
            ones = ones + 1;
}

template <typename T> void observe_bytes(const T &value) {
    uint64_t words[(sizeof value + 7) / 8] = {}, sum = 0;
    memcpy(words, &value, sizeof value);
    for (uint64_t word : words)
        sum = sum * 31 + word;
    observe(sum);
}

// Around page boundaries, where the routines take care and accesses span two pages.
void strings() {
    for (size_t size = 1; size < 900; size = size * 3 / 2 + 1) {
        char *a = memory + page - size / 2, *b = memory + 3 * page - seed % 23;
        memset(a, 'a' + size % 7, size);
        a[size] = 0;
        a[size / 3] = '#';
        strcpy(b, a); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
        memmove(b + 3, b, size + 1);
        observe(strlen(b) + (strcmp(a, b + 3) == 0) + (memcmp(a, b, size) < 0));
        observe(strchr(b, '#') - b + (strrchr(a, '#') - a) + strcspn(a, "#!"));
        observe(strstr(b, "#c") != nullptr);
        observe(strcasecmp(a, b) > 0);
    }
}

void library() {
    std::map<std::string, int> counts;
    int numbers[12];
    for (int i = 0; i < 12; i++) {
        char text[64];
        snprintf(text, sizeof text, i % 4 ? "%g" : "%a", double(seed % (i + 3)) / 7);
        counts[text]++;
        numbers[i] = int(strtod(text, nullptr) * 100);
    }
    std::sort(numbers, numbers + 12);
    observe_bytes(numbers);
    observe(counts.size());
}

[[gnu::target("avx2,fma,bmi2")]] void avx() {
    __m256d sum = _mm256_set1_pd(double(seed));
    __m256i bits = _mm256_set1_epi32(int(seed));
    for (int i = 0; i < 40; i++) {
        auto *place = reinterpret_cast<__m256i *>(memory + page - 40 + i);
        sum = _mm256_fmadd_pd(sum, _mm256_set_pd(0.5, -0.25, i, 0.1), _mm256_set1_pd(i));
        bits = _mm256_add_epi8(_mm256_permute4x64_epi64(bits, 0x4b), _mm256_loadu_si256(place));
        _mm256_storeu_si256(place + 1, _mm256_xor_si256(bits, _mm256_castpd_si256(sum)));
        _mm256_maskstore_epi32(reinterpret_cast<int *>(place), bits, bits);
        observe(_pext_u64(_mm256_movemask_epi8(bits), seed * 77));
        observe_bytes(sum);
    }
}

[[gnu::target("avx512f,avx512bw")]] void avx512() {
    __m512i bits = _mm512_set1_epi32(int(seed));
    for (int i = 0; i < 40; i++) {
        char *place = memory + page - 70 + i;
        const __mmask64 mask = _mm512_cmpgt_epi8_mask(bits, _mm512_loadu_si512(place + 64));
        _mm512_mask_storeu_epi8(place, mask, bits);
        bits = _mm512_mullo_epi32(bits, _mm512_add_epi32(bits, _mm512_loadu_si512(place)));
        observe(mask);
    }
}

void x87() {
    long double x = seed;
    for (int i = 1; i < 25; i++) {
        x = sqrtl(fabsl(x)) * i + sinl(x) - fmodl(x, 3.5L) + expl(1.0L / i);
        observe(uint64_t(x * 1e9L));
        observe(x > i * i);
        observe_bytes(pow(double(x), 0.3) + cos(double(x)));
    }
}

struct Guard {
    ~Guard() { observe(seed); }
};

[[gnu::noinline]] void throw_at(int depth) {
    const Guard guard;
    if (depth == 0)
        throw std::runtime_error("deep");
    throw_at(depth - 1);
}

jmp_buf landing;

void exceptions() {
    try {
        throw_at(1);
    } catch (const std::exception &error) {
        observe(error.what()[0]);
    }
    if (_setjmp(landing) == 0)
        _longjmp(landing, 1);
}

thread_local uint64_t local_values[16];
thread_local void (*volatile local_function)(uint64_t) = observe;

void thread_storage() {
    std::atomic<uint64_t> shared{seed};
    for (uint64_t i = 0; i < 60; i++) {
        local_values[(i * seed) % 16] += shared.fetch_add(i);
        uint64_t expected = local_values[i % 16];
        errno = int(expected % 100);
        local_function(shared.compare_exchange_strong(expected, i) + expected + errno);
    }
}

// Forms that compilers seldom choose.
void rare() {
    for (uint64_t i = 1; i < 12; i++) {
        char *source = memory + page - 5, *target = source + i;
        uint64_t count = 9, value = seed * i, other = i, flags;
        asm volatile("rep stosw" : "+D"(target), "+c"(count) : "a"(value) : "memory");
        count = 30, target = source + i;
        asm volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(count) : : "memory");
        count = 4;
        asm volatile("std; rep movsq; cld" : "+D"(target), "+S"(source), "+c"(count) : : "memory");
        count = 20;
        asm volatile("repe cmpsb; lahf; seto %%al"
                     : "+D"(target), "+S"(source), "+c"(count), "=a"(flags)
                     :
                     : "memory");
        observe(count + (flags & 0xffff));
        count = 20;
        asm volatile("repne scasb; lodsl" : "+D"(target), "+S"(source), "+c"(count), "+a"(value));
        observe(count + value);
        count = i % 3;
        asm volatile("jrcxz 2f; 1: add %%rcx, %1; loop 1b; 2:" : "+c"(count), "+r"(value));
        asm volatile("sub $256, %%rsp; push %0; push (%%rsp); pushq $-7; push %%rsp; pop %1;"
                     "sub %%rsp, %1; add 8(%%rsp,%1), %0; add (%%rsp), %0; mov %%rsp, -8(%%rsp);"
                     "call 1f; jmp 2f; 1: ret $24; 2: lea 256(%%rsp), %%rsp"
                     : "+r"(value), "+r"(other));
        asm volatile("movb %%ah, 1(%1); addb (%1), %%ah" : "+a"(value) : "S"(source) : "memory");
        observe(value + other);

        alignas(16) uint64_t pair[2] = {i, i % 2};
        value = i, other = 1;
        asm volatile("lock cmpxchg16b (%2,%3)"
                     : "+a"(value), "+d"(other)
                     : "S"(pair), "D"(0L), "b"(5L), "c"(6L)
                     : "memory");
        observe(pair[0] + value + other);

        __m128d kept = _mm_set1_pd(double(i));
        memset(memory + 4 * page - 512, 0, 576);
        asm volatile("xsave (%1); xorps %0, %0; xrstor (%1)"
                     : "+x"(kept)
                     : "r"(memory + 4 * page - 512), "a"(0xee), "d"(0)
                     : "memory");
        observe_bytes(kept);
        asm volatile("rdtscp; mfence" : : : "rax", "rcx", "rdx");
    }
}

void changing_code() {
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec)
    void *buffer = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (uint8_t i = 0; i < 40; i++) {
        // jmp over 0 or 2 bytes; two nops; mov $i, %eax; ret. The mov spans the two pages.
        const uint8_t code[] = {0xeb, uint8_t(i % 3 ? 0 : 2), 0x90, 0x90, 0xb8, 0, 0, i, 0, 0xc3};
        void *place = memcpy(static_cast<char *>(buffer) + page - 6, code, sizeof code);
        for (int calls = 0; calls < 3; calls++)
            observe(reinterpret_cast<uint32_t (*)()>(place)());
    }
}

} // namespace

int main(int, char **argv) {
    const std::map<std::string, void (*)()> cases = {
        {"strings", strings},
        {"library", library},
        {"avx", avx},
        {"avx512", avx512},
        {"x87", x87},
        {"exceptions", exceptions},
        {"thread_storage", thread_storage},
        {"rare", rare},
        {"changing_code", changing_code},
    };
    void (*const run)() = cases.at(argv[1]);
    asm volatile("int3" : : : "memory");
    run();
    asm volatile("int3" : : : "memory");
}
