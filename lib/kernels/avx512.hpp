// Include this before Highway to add AVX-512 to a file's instruction sets. Only processors with
// byte permutes (VBMI) use it, because older ones would also lower their clock speed.
#pragma once

#ifdef HWY_TARGETS
#error "Highway has already chosen its targets"
#endif

#ifdef __x86_64__
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (((HWY_AVX2 - 1) & ~HWY_AVX3_DL) | HWY_SSSE3)
#define HWY_WANT_AVX3_DL
#endif

#include <hwy/targets.h>
