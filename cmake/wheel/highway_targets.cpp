// The only two functions of libhwy.so that the kernels call. A wheel cannot use conda-forge's copy
// of that library, which needs a newer libgcc_s than RHEL 8 has. Highway's headers do the rest.
#include <hwy/targets.h>

#include <cstdint>

namespace hwy {

/// Detects the instruction sets that the kernels are compiled for. Each needs the features of its
/// HWY_TARGET_STR in hwy/ops/set_macros-inl.h. GCC also checks that the system saves the registers.
std::int64_t SupportedTargets() {
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("x86-64-v2") && __builtin_cpu_supports("aes") &&
                    __builtin_cpu_supports("pclmul");
  const bool avx2 = sse4 && __builtin_cpu_supports("x86-64-v3");
  const bool avx3_dl =
      avx2 && __builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni") &&
      __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq") &&
      __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("vaes") &&
      __builtin_cpu_supports("gfni");
  return HWY_SSE2 | (sse4 ? HWY_SSE4 : 0) | (avx2 ? HWY_AVX2 : 0) | (avx3_dl ? HWY_AVX3_DL : 0);
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
