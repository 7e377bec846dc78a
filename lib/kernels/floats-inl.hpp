// Converts values of any image dtype to and from vectors of floats. The file is included once for
// each instruction set, as Highway requires.
#if defined(DLCACHE_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DLCACHE_FLOATS_INL
#undef DLCACHE_FLOATS_INL
#else
#define DLCACHE_FLOATS_INL
#endif

#include <type_traits>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

inline constexpr std::size_t kFloats = kVectorBytes / sizeof(float);

template <std::size_t kLanes>
using Floats = hn::FixedTag<float, kLanes>;

template <class D, typename T>
HWY_INLINE hn::Vec<D> load_floats(D d, const T* from) {
  if constexpr (std::is_integral_v<T>) {
    return hn::ConvertTo(
        d, hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(hn::Rebind<T, D>(), from)));
  } else {
    return hn::LoadU(d, from);
  }
}

/// For an integer T, values must be within ±2²². They are rounded, ties to even, and clipped.
template <class D, typename T>
HWY_INLINE void store_floats(hn::Vec<D> values, D d, T* to) {
  if constexpr (std::is_integral_v<T>) {
    // The sum has no room for a fraction, so its low bits are the integer.
    const auto no_fraction = hn::Set(d, 0x1.8p23F);
    const hn::RebindToSigned<D> whole;
    const auto rounded =
        hn::Sub(hn::BitCast(whole, hn::Add(values, no_fraction)), hn::BitCast(whole, no_fraction));
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, D>(), rounded), hn::Rebind<T, D>(), to);
  } else {
    hn::StoreU(values, d, to);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
