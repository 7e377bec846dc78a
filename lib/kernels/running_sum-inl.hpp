// Undoes a prediction from the left. The file is included once for each instruction set, as Highway
// requires.
#if defined(DLCACHE_RUNNING_SUM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DLCACHE_RUNNING_SUM_INL
#undef DLCACHE_RUNNING_SUM_INL
#else
#define DLCACHE_RUNNING_SUM_INL
#endif

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

/// Adds to each 8- or 16-bit lane all the lanes before it. It does not serve AVX-512.
template <typename T>
HWY_INLINE hn::Vec<Tag<T>> running_sum(hn::Vec<Tag<T>> v) {
  const Tag<T> d;
  const Tag<std::uint64_t> u64;
  // Fills each block with its element that ends at byte `end`.
  const auto spread = [&](std::size_t end) HWY_ATTR {
    const auto bytes = static_cast<T>(sizeof(T) == 1 ? end - 1 : ((end - 1) << 8U) + end - 2);
    return hn::TableLookupBytes(v, hn::Set(d, bytes));
  };
  if constexpr (sizeof(T) == 1) {
    v = hn::Add(v, hn::BitCast(d, hn::ShiftLeft<8>(hn::BitCast(u64, v))));
  }
  v = hn::Add(v, hn::BitCast(d, hn::ShiftLeft<16>(hn::BitCast(u64, v))));
  v = hn::Add(v, hn::BitCast(d, hn::ShiftLeft<32>(hn::BitCast(u64, v))));
  v = hn::Add(v, hn::ShiftLeftBytes<8>(d, spread(8)));
#if HWY_TARGET == HWY_AVX2
  v = hn::Add(v, hn::ConcatLowerLower(d, spread(16), hn::Zero(d)));
#endif
  return v;
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
