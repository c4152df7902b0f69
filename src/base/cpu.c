#include "base/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

bool cpu_has_avx2(void) {
    const char *setting = getenv("SILT_SIMD");
    if (setting && strcmp(setting, "off") == 0)
        return false;
#if HAVE_AVX2_PATH
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
#else
    return false;
#endif
}

int cpu_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}
