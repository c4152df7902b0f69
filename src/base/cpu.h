/* base/cpu.h: what this processor offers. Code for AVX2 is chosen at run time, and has a portable twin. */
#pragma once

#include "base/macros.h"

#if defined(__x86_64__)
#define HAVE_AVX2_PATH 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#else
#define HAVE_AVX2_PATH 0
#endif

/* Compiles a kernel once more for AVX2, which the loader picks where it can. Sanitizers start too late for that. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__) &&    \
    !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* False also when the environment sets SILT_SIMD=off. Ask once for each job, not for each row. */
bool cpu_has_avx2(void);
/* The cores that this process may use. */
int cpu_count(void);
