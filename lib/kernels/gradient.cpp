#include "kernels/gradient.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gradient.cpp"
#include <hwy/foreach_target.h>

#include "kernels/running_sum-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr bool minus_green(std::size_t channel, std::size_t channels) {
  return channels >= 3 && (channel == 0 || channel == 2);
}

/// kChannels, unless 0, is the channel count, which lets the compiler vectorise the strided loads.
template <typename T, std::size_t kChannels>
void filter(const T* HWY_RESTRICT pixels, TileShape shape, std::uint8_t* HWY_RESTRICT planes) {
  const std::size_t channels = kChannels != 0 ? kChannels : shape.channels;
  const std::size_t width = shape.width;
  const std::size_t area = shape.height * width;
  std::vector<T> memory(2 * (width + 1));
  for (std::size_t channel = 0; channel < channels; ++channel) {
    // Each starts with the zero that lies left of the image.
    std::ranges::fill(memory, 0);
    T* above = memory.data();
    T* row = above + width + 1;
    const T green = minus_green(channel, channels) ? T(~T{}) : T{};
    const std::size_t other = green != 0 ? 1 : channel;
    for (std::size_t y = 0; y < shape.height; ++y, std::swap(above, row)) {
      const T* in = pixels + (y * width * channels);
      for (std::size_t x = 0; x < width; ++x) {
        row[x + 1] =
            static_cast<T>(in[(x * channels) + channel] - (in[(x * channels) + other] & green));
      }
      std::uint8_t* out = planes + (channel * sizeof(T) * area) + (y * width);
      for (std::size_t x = 0; x < width; ++x) {
        const auto residual = static_cast<T>(row[x + 1] - row[x] - above[x + 1] + above[x]);
        out[x] = static_cast<std::uint8_t>(residual);
        if constexpr (sizeof(T) == 2) {
          out[area + x] = static_cast<std::uint8_t>(residual >> 8U);
        }
      }
    }
  }
}

/// The high bytes, if any, lie `area` after the low ones.
template <typename T>
HWY_INLINE hn::Vec<Tag<T>> load_residuals(const std::uint8_t* low, std::size_t area) {
  if constexpr (sizeof(T) == 1) {
    return hn::LoadU(u8, low);
  } else {
    const hn::Half<Tag<std::uint8_t>> half;
    return hn::Or(hn::PromoteTo(u16, hn::LoadU(half, low)),
                  hn::ShiftLeft<8>(hn::PromoteTo(u16, hn::LoadU(half, low + area))));
  }
}

/// Grey or RGB, in strips one vector wide, so that the row above stays in registers. A last strip
/// overlaps the one before. Each row continues from the finished pixel left of the strip.
template <typename T, std::size_t kChannels>
void unfilter_strips(const std::uint8_t* planes, TileShape shape, T* pixels) {
  using Vector = hn::Vec<Tag<T>>;
  constexpr std::size_t kLanes = kVectorBytes / sizeof(T);
  const Tag<T> d;
  const std::size_t area = shape.height * shape.width;
  for (std::size_t next = 0; next < shape.width; next += kLanes) {
    const std::size_t x = std::min(next, shape.width - kLanes);
    // Summing down the columns first leaves each row's differences from the pixel on the left.
    std::array<Vector, kChannels> steps;
    steps.fill(hn::Zero(d));
    for (std::size_t at = x; at < area; at += shape.width) {
      T* out = pixels + (at * kChannels);
      std::array<Vector, kChannels> values;
#pragma GCC unroll 3
      for (std::size_t c = 0; c < kChannels; ++c) {
        steps[c] = hn::Add(steps[c], load_residuals<T>(planes + (c * sizeof(T) * area) + at, area));
      }
#pragma GCC unroll 3
      for (std::size_t c = 0; c < kChannels; ++c) {
        const Vector step =
            minus_green(c, kChannels) ? hn::Add(steps[c], steps[kChannels / 2]) : steps[c];
        values[c] = running_sum<T>(step);
        if (x > 0) {
          values[c] = hn::Add(values[c], hn::Set(d, (out - kChannels)[c]));
        }
      }
      if constexpr (kChannels == 3) {
        hn::StoreInterleaved3(values[0], values[1], values[2], d, out);
      } else {
        hn::StoreU(values[0], d, out);
      }
    }
  }
}

/// One channel that is narrower than a vector.
template <typename T>
void unfilter_thin(const std::uint8_t* in, TileShape shape, T* out) {
  const std::size_t area = shape.height * shape.width;
  for (std::size_t y = 0; y < shape.height; ++y) {
    T sum = 0;
    for (std::size_t x = 0; x < shape.width; ++x, ++in, ++out) {
      sum = static_cast<T>(sum + in[0] + (sizeof(T) == 2 ? in[area] << 8U : 0));
      *out = static_cast<T>(sum + (y > 0 ? *(out - shape.width) : 0));
    }
  }
}

template <typename T>
void unfilter(const std::uint8_t* planes, TileShape shape, T* pixels) {
  const bool thin = shape.width * sizeof(T) < kVectorBytes;
  const auto unfilter_channel = thin ? unfilter_thin<T> : unfilter_strips<T, 1>;
  if (shape.channels == 1 || (shape.channels == 3 && !thin)) {
    (shape.channels == 1 ? unfilter_channel : unfilter_strips<T, 3>)(planes, shape, pixels);
    return;
  }
  struct Scratch {
    std::vector<T> channels;
  };
  std::vector<T>& channels = per_thread<Scratch>().channels;
  const std::size_t area = shape.height * shape.width;
  // The gap keeps the channels in different cache sets.
  const std::size_t stride = area + (64 / sizeof(T));
  channels.resize(std::max(channels.size(), stride * shape.channels));
  for (std::size_t c = 0; c < shape.channels; ++c) {
    unfilter_channel(planes + (c * sizeof(T) * area), shape, &channels[c * stride]);
  }
  for (std::size_t c = 0; minus_green(c, shape.channels); c += 2) {
    T* channel = &channels[c * stride];
    std::transform(channel, channel + area, &channels[stride], channel, std::plus<T>());
  }
  const auto bytes = [](std::size_t count) { return static_cast<std::int64_t>(count * sizeof(T)); };
  transpose({channels.data(), bytes(stride), pixels, bytes(shape.channels),
             static_cast<std::int64_t>(shape.channels), static_cast<std::int64_t>(area),
             sizeof(T)});
}

}  // namespace

void filter_tile(const std::byte* pixels, TileShape shape, std::byte* planes) {
  auto* out = reinterpret_cast<std::uint8_t*>(planes);
  if (shape.element_bytes == 2) {
    filter<std::uint16_t, 0>(reinterpret_cast<const std::uint16_t*>(pixels), shape, out);
  } else if (shape.channels == 3) {
    filter<std::uint8_t, 3>(reinterpret_cast<const std::uint8_t*>(pixels), shape, out);
  } else {
    filter<std::uint8_t, 0>(reinterpret_cast<const std::uint8_t*>(pixels), shape, out);
  }
}

void unfilter_tile(const std::byte* planes, TileShape shape, std::byte* pixels) {
  const auto* in = reinterpret_cast<const std::uint8_t*>(planes);
  auto* out = reinterpret_cast<std::uint8_t*>(pixels);
  if (shape.element_bytes == 2) {
    unfilter(in, shape, reinterpret_cast<std::uint16_t*>(pixels));
  } else {
    unfilter(in, shape, out);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(filter_tile);
HWY_EXPORT(unfilter_tile);

void gradient_filter(std::span<const std::byte> pixels, TileShape shape,
                     std::span<std::byte> planes) {
  HWY_DYNAMIC_DISPATCH(filter_tile)(pixels.data(), shape, planes.data());
}

void gradient_unfilter(std::span<const std::byte> planes, TileShape shape,
                       std::span<std::byte> pixels) {
  HWY_DYNAMIC_DISPATCH(unfilter_tile)(planes.data(), shape, pixels.data());
}

}  // namespace dlcache
#endif
