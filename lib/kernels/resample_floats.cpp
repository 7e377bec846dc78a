// Any dtype and any channels. Rows are blended first, into a band of floats; then along the band,
// with a pixel's channels in the lanes. Weights of 0 are skipped, so that no NaN spreads by them.
#include <algorithm>
#include <array>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/resample.hpp"
#include "kernels/store_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample_floats.cpp"
#include <hwy/foreach_target.h>

#include "kernels/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// Makes `kCount` vectors, which lie `in_step` and `out_step` elements apart. Each is a weighted
/// sum of inputs that lie `tap_step` apart.
template <std::size_t kCount, class D, typename In, typename Out>
HWY_INLINE void blend(D d, std::span<const float> weights, const In* in, std::int64_t tap_step,
                      std::size_t in_step, Out* out, std::size_t out_step) {
  std::array<hn::Vec<D>, kCount> sums;
#pragma GCC unroll 8
  for (auto& sum : sums) {
    sum = hn::Zero(d);
  }
  for (const float weight : weights) {
    if (weight != 0) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kCount; ++i) {
        sums[i] = hn::MulAdd(load_floats(d, in + (i * in_step)), hn::Set(d, weight), sums[i]);
      }
    }
    in += tap_step;
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kCount; ++i) {
    store_floats(sums[i], d, out + (i * out_step));
  }
}

template <typename T>
void blend_rows(const PixelView& source, std::int64_t first, std::span<const float> weights,
                float* out) {
  constexpr std::size_t kStep = 8 * kFloats;
  const auto count = static_cast<std::size_t>(source.width * source.channels);
  const std::int64_t stride = source.stride / std::int64_t{sizeof(T)};
  const T* in = source.row<T>(first);
  for (std::size_t x = 0; count < kStep && x < count; ++x) {
    blend<1>(Floats<1>(), weights, in + x, stride, 0, out + x, 0);
  }
  for (std::size_t next = 0; count >= kStep && next < count; next += kStep) {
    const std::size_t x = std::min(next, count - kStep);
    blend<8>(f32, weights, in + x, stride, kFloats, out + x, kFloats);
  }
}

/// Lanes past a pixel's channels are written over by the next pixel.
template <typename T, std::size_t kLanes>
void blend_columns(Band in, const Taps& columns, std::size_t channels, Band out) {
  for (std::size_t x = 0; x < columns.size(); ++x) {
    const float* from = in.row<float>(0) + (static_cast<std::size_t>(columns.first[x]) * channels);
    for (std::size_t c = 0; c < channels; c += kLanes) {
      blend<kBandRows>(Floats<kLanes>(), columns.weights(x), from + c,
                       static_cast<std::int64_t>(channels), in.stride / sizeof(float),
                       out.row<T>(0) + (x * channels) + c, out.stride / sizeof(T));
    }
  }
}

struct Scratch {
  std::vector<std::uint8_t> tall, finished;
};

template <typename T>
void resample_as(const PixelRows& input, const Taps& rows, const Taps& columns,
                 const PixelTarget& target) {
  const PixelView& source = input.shape();
  auto& scratch = per_thread<Scratch>();
  const auto channels = static_cast<std::size_t>(source.channels);
  const Band tall(scratch.tall, static_cast<std::size_t>(source.width) * channels * sizeof(float));
  // Rounded to the source's dtype even for a floating-point target, as a GPU gets it.
  const Band finished(scratch.finished, columns.size() * channels * sizeof(T));
  for (std::size_t top = 0; top < rows.size(); top += kBandRows) {
    const std::size_t height = std::min(kBandRows, rows.size() - top);
    const Slice used = rows.inputs_of(top, top + height);
    const PixelView inputs = input.rows(used);
    for (std::size_t y = 0; y < height; ++y) {
      blend_rows<T>(inputs, rows.first[top + y] - used.start, rows.weights(top + y),
                    tall.row<float>(y));
    }
    (channels <= 4 ? blend_columns<T, 4> : blend_columns<T, kFloats>)(tall, columns, channels,
                                                                      finished);
    store_rows(finished.view(source, height, columns.size()), static_cast<std::int64_t>(top),
               target);
  }
}

}  // namespace

void resample_any(const PixelRows& source, const Taps& rows, const Taps& columns,
                  const PixelTarget& target) {
  with_pixel_type(source.shape().dtype,
                  [&]<typename T>(T /*type*/) { resample_as<T>(source, rows, columns, target); });
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(resample_any);

void resample_floats(const PixelRows& source, const Taps& rows, const Taps& columns,
                     const PixelTarget& target) {
  HWY_DYNAMIC_DISPATCH(resample_any)(source, rows, columns, target);
}

}  // namespace dlcache
#endif
