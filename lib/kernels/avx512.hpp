// Included before Highway, this adds vectors of 64 bytes to a file's instruction sets. Only
// processors with byte permutes (VBMI) use them: older ones would also lower their clocks.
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
