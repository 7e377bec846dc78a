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
#include <cstring>
#include <span>
#include <utility>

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
#if HWY_TARGET == HWY_AVX2
      // Three whole stores are quicker than six halves.
      hn::StoreU(hn::ConcatLowerLower(u8, blocks[1], blocks[0]), u8, pixels);
      hn::StoreU(hn::ConcatUpperLower(u8, blocks[0], blocks[2]), u8, pixels + kVectorBytes);
      hn::StoreU(hn::ConcatUpperUpper(u8, blocks[2], blocks[1]), u8, pixels + (2 * kVectorBytes));
#else
      for (std::size_t i = 0; i < 3; ++i) {
        hn::StoreU(blocks[i], u8, pixels + (i * kVectorBytes));
      }
#endif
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

/// The bytes of one vector of RGB pixels.
inline constexpr std::size_t kPlanesBytes = 3 * kVectorBytes;

/// Returns whether the vector of pixels at `pixels` equals the one before it.
HWY_INLINE bool repeats(const std::uint8_t* pixels) {
  // The first test is nearly free, and nearly always fails on a photo.
  if (std::memcmp(pixels, pixels - kPlanesBytes, 8) != 0) {
    return false;
  }
  const auto changes = [&](std::size_t at) HWY_ATTR {
    return hn::Xor(hn::LoadU(u8, pixels + at), hn::LoadU(u8, pixels + at - kPlanesBytes));
  };
  const U8 any = hn::Or(hn::Or(changes(0), changes(kVectorBytes)), changes(2 * kVectorBytes));
  return hn::AllTrue(u8, hn::Eq(any, hn::Zero(u8)));
}

/// Up to kPlaneBatch vectors of pixels. Each also stands for any that repeat it.
struct PlaneBatch {
  std::array<Planes, kPlaneBatch> planes;
  /// Vector i covers the pixels from `starts[i]` up to `starts[i + 1]`, counted in vectors.
  std::array<std::size_t, kPlaneBatch + 1> starts;
  std::size_t count;

  /// Takes vectors from number `at` on, and stops at `stop`. Returns the first that it left.
  template <bool kSkipsRepeats>
  HWY_INLINE std::size_t read(const std::uint8_t* pixels, std::size_t at, std::size_t stop,
                              const PlaneShuffles& shuffles) {
    std::size_t taken = 0;
    for (; taken < kPlaneBatch && at < stop; ++taken) {
      starts[taken] = at;
      shuffles.split(pixels + (at * kPlanesBytes), {&planes[taken], 1});
      for (++at; kSkipsRepeats && at < stop && repeats(pixels + (at * kPlanesBytes));) {
        ++at;
      }
    }
    count = taken;
    return starts[taken] = at;
  }

  template <bool kSkipsRepeats>
  HWY_INLINE void write(std::uint8_t* pixels, const PlaneShuffles& shuffles) const {
    if constexpr (!kSkipsRepeats) {
      shuffles.join({planes.data(), count}, pixels + (starts[0] * kPlanesBytes));
      return;
    }
    for (std::size_t i = 0, taken = count; i < taken; ++i) {
      const Planes own = planes[i];
      for (std::size_t at = starts[i], stop = starts[i + 1]; at < stop; ++at) {
        shuffles.join({&own, 1}, pixels + (at * kPlanesBytes));
      }
    }
  }

  /// The stores drain while the next batch is computed.
  HWY_INLINE void stream(std::uint8_t* out, std::size_t plane_bytes) const {
    for (std::size_t channel = 0; channel < 3; ++channel, out += plane_bytes) {
      for (std::size_t i = 0, taken = count; i < taken; ++i) {
        const U8 own = planes[i][channel];
        for (std::size_t at = starts[i], stop = starts[i + 1]; at < stop; ++at) {
          hn::Stream(own, u8, out + (at * kVectorBytes));
        }
      }
    }
  }
};

/// Calls `change` with the canvas's pixels, as spans of up to kPlaneBatch Planes, and stores them.
/// With kSkipsRepeats, which pays for a costly change, flat areas such as the padding of a mosaic
/// are changed once and copied. With `planes`, the result is streamed there as C×H×W instead. That
/// needs a dense canvas, and planes that start at multiples of 64 bytes.
template <bool kSkipsRepeats = false, typename Change>
HWY_INLINE void change_planes(const Canvas& canvas, const Change& change,
                              std::uint8_t* planes = nullptr) {
  const PlaneShuffles shuffles;
  const bool dense = canvas.stride == 3 * canvas.width;
  const std::int64_t rows = dense ? 1 : canvas.height;
  const auto bytes = static_cast<std::size_t>(3 * canvas.width * (dense ? canvas.height : 1));
  const std::size_t rest = bytes % kPlanesBytes;
  std::array<std::uint8_t, kPlanesBytes> tail = {};
  PlaneBatch batch;
  for (std::int64_t y = 0; y < rows; ++y) {
    auto* const row = canvas.row<std::uint8_t>(y);
    std::copy_n(row + bytes - rest, rest, tail.data());
    for (const auto& [pixels, vectors] :
         {std::pair(row, bytes / kPlanesBytes), {tail.data(), rest > 0 ? 1 : 0}}) {
      for (std::size_t at = 0; at < vectors;) {
        at = batch.read<kSkipsRepeats>(pixels, at, vectors, shuffles);
        change(std::span(batch.planes.data(), batch.count));
        planes == nullptr ? batch.write<kSkipsRepeats>(pixels, shuffles)
                          : batch.stream(planes, bytes / 3);
      }
    }
    std::copy_n(tail.data(), rest, row + bytes - rest);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
