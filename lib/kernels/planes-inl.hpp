// Changes uint8 RGB in place, with each channel in a vector of its own. The file is included once
// for each instruction set, as Highway requires.
#if defined(DLCACHE_PLANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DLCACHE_PLANES_INL
#undef DLCACHE_PLANES_INL
#else
#define DLCACHE_PLANES_INL
#endif

#include <algorithm>
#include <array>
#include <span>

#include "kernels/canvas.hpp"
#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {

/// The red, green and blue values of one vector of pixels.
using Planes = std::array<U8, 3>;

/// This many vectors of pixels go through one stage before the next starts. Short loops keep their
/// constants in registers, and more vectors in flight, than one long loop would.
inline constexpr std::size_t kPlaneBatch = 16;

/// Splits RGB pixels into planes, and joins them again. kBlockBytes pixels fill three blocks, and
/// no two values of one channel have the same offset within their blocks. So two blends and a
/// shuffle separate a channel, and as many put it back.
class PlaneShuffles {
 public:
  PlaneShuffles() {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      std::array<std::uint8_t, kBlockBytes> third = {};
      std::array<std::uint8_t, kBlockBytes> gather = {};
      std::array<std::uint8_t, kBlockBytes> scatter = {};
      for (std::uint8_t i = 0; i < kBlockBytes; ++i) {
        third[i] = i % 3U == channel ? 255 : 0;
        gather[i] = static_cast<std::uint8_t>(((std::size_t{3} * i) + channel) % kBlockBytes);
        scatter[gather[i]] = i;
      }
      thirds_[channel] = load_blocks(third.data(), third.data());
      gather_[channel] = load_blocks(gather.data(), gather.data());
      scatter_[channel] = load_blocks(scatter.data(), scatter.data());
    }
  }

  HWY_INLINE void split(const std::uint8_t* pixels, std::span<Planes> batch) const {
    for (Planes& planes : batch) {
      const auto load = [&](std::size_t i) HWY_ATTR {
        return load_blocks(pixels + (i * kBlockBytes), pixels + ((i + 3) * kBlockBytes));
      };
      const U8 a = load(0);
      const U8 b = load(1);
      const U8 c = load(2);
      const Planes mixed = {blend(a, c, b), blend(b, a, c), blend(c, b, a)};
      for (std::size_t i = 0; i < 3; ++i) {
        planes[i] = shuffle(mixed[i], gather_[i]);
      }
      pixels += 3 * kVectorBytes;
    }
  }

  HWY_INLINE void join(std::span<const Planes> batch, std::uint8_t* pixels) const {
    for (const Planes& planes : batch) {
      const auto placed = [&](std::size_t i) HWY_ATTR { return shuffle(planes[i], scatter_[i]); };
      const Planes blocks = {blend(placed(0), placed(1), placed(2)),
                             blend(placed(1), placed(2), placed(0)),
                             blend(placed(2), placed(0), placed(1))};
      for (std::size_t i = 0; i < 3; ++i) {
        store_blocks(blocks[i], pixels + (i * kBlockBytes), pixels + ((i + 3) * kBlockBytes));
      }
      pixels += 3 * kVectorBytes;
    }
  }

 private:
  /// Returns a vector whose bytes come from `a`, `b` and `c` in turn.
  [[nodiscard]] HWY_INLINE U8 blend(U8 a, U8 b, U8 c) const {
    return hn::IfThenElse(hn::MaskFromVec(thirds_[0]), a,
                          hn::IfThenElse(hn::MaskFromVec(thirds_[1]), b, c));
  }

  Planes thirds_, gather_, scatter_;
};

/// Calls `change` with the canvas's pixels, as spans of up to kPlaneBatch Planes, and stores them.
template <typename Change>
HWY_INLINE void change_planes(const Canvas& canvas, const Change& change) {
  constexpr std::size_t kGroup = 3 * kVectorBytes;
  const PlaneShuffles shuffles;
  const bool dense = canvas.stride == 3 * canvas.width;
  const std::int64_t rows = dense ? 1 : canvas.height;
  const auto bytes = static_cast<std::size_t>(3 * canvas.width * (dense ? canvas.height : 1));
  std::array<Planes, kPlaneBatch> planes;
  std::array<std::uint8_t, kPlaneBatch * kGroup> tail = {};
  for (std::int64_t y = 0; y < rows; ++y) {
    for (std::size_t x = 0; x < bytes; x += tail.size()) {
      std::uint8_t* place = canvas.row<std::uint8_t>(y) + x;
      const std::size_t count = std::min(tail.size(), bytes - x);
      const std::span<Planes> batch(planes.data(), (count + kGroup - 1) / kGroup);
      std::uint8_t* pixels = count % kGroup == 0 ? place : tail.data();
      if (pixels != place) {
        std::copy_n(place, count, pixels);
      }
      shuffles.split(pixels, batch);
      change(batch);
      shuffles.join(batch, pixels);
      if (pixels != place) {
        std::copy_n(pixels, count, place);
      }
    }
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
