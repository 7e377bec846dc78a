#include "kernels/store_rows.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/band.hpp"
#include "kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/store_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/floats-inl.hpp"
#include "kernels/planes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

constexpr std::size_t kRowsAtOnce = 8;

template <typename T>
using Narrow = hn::Rebind<T, Tag<float>>;

template <typename T>
HWY_INLINE F32 load(const T* from) {
  return load_floats(f32, from);
}

/// Drops the low kBits bits, rounding to the nearest even value.
template <int kBits>
HWY_INLINE I32 round_off(I32 bits) {
  const I32 odd = hn::And(hn::ShiftRight<kBits>(bits), hn::Set(i32, 1));
  return hn::ShiftRight<kBits>(hn::Add(hn::Add(bits, odd), hn::Set(i32, (1 << (kBits - 1)) - 1)));
}

/// `bits` holds sign-extended 16-bit patterns.
HWY_INLINE void store_words(I32 bits, void* to) {
  hn::StoreU(hn::DemoteTo(Narrow<std::int16_t>(), bits), Narrow<std::int16_t>(),
             static_cast<std::int16_t*>(to));
}

HWY_INLINE void store(F32 value, float* to) { hn::StoreU(value, f32, to); }

// Highway's own 16-bit casts truncate on some instruction sets.
HWY_INLINE void store(F32 value, hwy::bfloat16_t* to) {
  const I32 nan = hn::Set(i32, 0x7fc00000);
  const auto is_nan = hn::RebindMask(i32, hn::IsNaN(value));
  store_words(round_off<16>(hn::IfThenElse(is_nan, nan, hn::BitCast(i32, value))), to);
}

HWY_INLINE void store(F32 value, hwy::float16_t* to) {
#if HWY_TARGET == HWY_AVX2
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm256_cvtps_ph(value.raw, _MM_FROUND_TO_NEAREST_INT));
#else
  const F32 size = hn::Abs(value);
  const I32 bits = hn::Min(hn::BitCast(i32, size), hn::Set(i32, (127 + 16) << 23));
  const I32 normal = round_off<13>(hn::Sub(bits, hn::Set(i32, (127 - 15) << 23)));
  // Adding 0.5 leaves a subnormal's ten bits, rounded, at the bottom of the significand.
  const F32 half = hn::Set(f32, 0.5F);
  const I32 subnormal = hn::Sub(hn::BitCast(i32, hn::Add(size, half)), hn::BitCast(i32, half));
  I32 result = hn::IfThenElse(hn::Lt(bits, hn::Set(i32, (127 - 14) << 23)), subnormal, normal);
  result = hn::IfThenElse(hn::RebindMask(i32, hn::IsNaN(value)), hn::Set(i32, 0x7e00), result);
  store_words(hn::Or(result, hn::ShiftLeft<15>(hn::ShiftRight<31>(hn::BitCast(i32, value)))), to);
#endif
}

/// Scales and biases that repeat every `period` elements, written out far enough for a vector to be
/// loaded from any phase.
struct Pattern {
  const float* scale;
  const float* bias;
  std::uint32_t period;
};

template <typename In, typename Out>
void convert(const In* in, std::size_t count, Pattern pattern, Out* out) {
  std::size_t x = 0;
  std::size_t phase = 0;
  if (3 * kFloats % pattern.period == 0) {
    // The usual channel counts repeat within three vectors, whose factors then stay in registers.
    std::array<F32, 3> scale;
    std::array<F32, 3> bias;
    for (std::size_t i = 0; i < 3; ++i) {
      scale[i] = load(pattern.scale + (i * kFloats % pattern.period));
      bias[i] = load(pattern.bias + (i * kFloats % pattern.period));
    }
    while (x + (3 * kFloats) <= count) {
#pragma GCC unroll 3
      for (std::size_t i = 0; i < 3; ++i, x += kFloats) {
        store(hn::MulAdd(load(in + x), scale[i], bias[i]), out + x);
      }
    }
  }
  const std::size_t step = kFloats % pattern.period;
  for (; x + kFloats <= count; x += kFloats) {
    store(hn::MulAdd(load(in + x), load(pattern.scale + phase), load(pattern.bias + phase)),
          out + x);
    phase += step;
    phase -= phase >= pattern.period ? pattern.period : 0;
  }
  if (x < count) {
    std::array<In, kFloats> tail = {};
    std::array<Out, kFloats> converted = {};
    std::copy(in + x, in + count, tail.begin());
    store(hn::MulAdd(load(tail.data()), load(pattern.scale + phase), load(pattern.bias + phase)),
          converted.data());
    std::copy_n(converted.begin(), count - x, out + x);
  }
}

/// Streams values that have one scale and bias to floats at any address, without a copy between.
template <typename In>
void stream_floats(const In* in, std::size_t count, Pattern pattern, float* out) {
  constexpr std::size_t kLine = 64 / sizeof(float);
  const std::size_t head =
      std::min(-(reinterpret_cast<std::uintptr_t>(out) / sizeof(float)) % kLine, count);
  const std::size_t stop = count - ((count - head) % kLine);
  const F32 scale = load(pattern.scale);
  const F32 bias = load(pattern.bias);
  convert(in, head, pattern, out);
#pragma GCC unroll 4
  for (std::size_t x = head; x < stop; x += kFloats) {
    hn::Stream(hn::MulAdd(load(in + x), scale, bias), f32, out + x);
  }
  convert(in + stop, count - stop, pattern, out + stop);
}

/// Channel c of a row goes to `out + c × plane`.
template <typename T>
void split_channels(const T* in, std::size_t width, std::size_t channels, T* out,
                    std::size_t plane) {
  constexpr std::size_t kLanes = kVectorBytes / sizeof(T);
  if (channels != 3 || width < kLanes) {
    const auto bytes = [](std::size_t count) {
      return static_cast<std::int64_t>(count * sizeof(T));
    };
    transpose({in, bytes(channels), out, bytes(plane), static_cast<std::int64_t>(width),
               static_cast<std::int64_t>(channels), sizeof(T)});
    return;
  }
  const Tag<T> d;
  for (std::size_t next = 0; next < width; next += kLanes) {
    const std::size_t x = std::min(next, width - kLanes);
    hn::Vec<Tag<T>> red;
    hn::Vec<Tag<T>> green;
    hn::Vec<Tag<T>> blue;
    hn::LoadInterleaved3(d, in + (3 * x), red, green, blue);
    hn::StoreU(red, d, out + x);
    hn::StoreU(green, d, out + plane + x);
    hn::StoreU(blue, d, out + (2 * plane) + x);
  }
}

/// The last copy, to `place` bytes into the target.
template <typename T>
void emit(const T* values, std::size_t count, const PixelTarget& target, std::size_t place) {
  const auto* from = reinterpret_cast<const std::uint8_t*>(values);
  auto* to = reinterpret_cast<std::uint8_t*>(target.data) + place;
  const std::size_t bytes = count * sizeof(T);
  std::size_t x = 0;
  if (target.streaming) {
    x = std::min(-reinterpret_cast<std::uintptr_t>(to) % kVectorBytes, bytes);
    std::copy_n(from, x, to);
#pragma GCC unroll 4
    for (; x + kVectorBytes <= bytes; x += kVectorBytes) {
      hn::Stream(hn::LoadU(u8, from + x), u8, to + x);
    }
  }
  std::copy(from + x, from + bytes, to + x);
}

/// Converts values on their way to `place` bytes into the target. `scratch` has room for them.
template <typename In, typename Out>
void emit_converted(const In* in, std::size_t count, Pattern pattern, Out* scratch,
                    const PixelTarget& target, std::size_t place) {
  if (std::is_same_v<Out, float> && target.streaming && pattern.period == 1) {
    stream_floats(in, count, pattern, reinterpret_cast<float*>(target.data + place));
  } else {
    convert(in, count, pattern, scratch);
    emit(scratch, count, target, place);
  }
}

/// Streams one channel of uint8 RGB rows into its plane, in whole and aligned vectors. Picking the
/// channel out costs nothing while the stores drain. Filling the three planes at once would take
/// twice as long.
template <std::size_t kChannel, typename Out>
void stream_channel(const PixelView rows, const PixelTarget& target, std::size_t top) {
  const PlaneShuffles shuffles;
  const F32 scale = hn::Set(f32, target.scale.empty() ? 1 : target.scale[kChannel]);
  const F32 bias = hn::Set(f32, target.bias.empty() ? 0 : target.bias[kChannel]);
  const auto width = static_cast<std::size_t>(rows.width);
  Out* out = reinterpret_cast<Out*>(target.data) +
             (((kChannel * static_cast<std::size_t>(target.height)) + top) * width);
  for (std::int64_t y = 0; y < rows.height; ++y) {
    for (std::size_t x = 0; x < width; x += kVectorBytes, out += kVectorBytes) {
      const std::uint8_t* in = rows.row<std::uint8_t>(y) + (3 * x);
      // Each channel fetches a third of the next band.
      __builtin_prefetch(in + (rows.height * rows.stride) + (kChannel * kVectorBytes));
      Planes planes;
      shuffles.split(in, {&planes, 1});
      if constexpr (std::is_same_v<Out, float>) {
        HWY_ALIGN std::array<std::uint8_t, kVectorBytes> levels;
        hn::Store(planes[kChannel], u8, levels.data());
#pragma GCC unroll 4
        for (std::size_t i = 0; i < kVectorBytes; i += kFloats) {
          hn::Stream(hn::MulAdd(load(&levels[i]), scale, bias), f32, out + i);
        }
      } else {
        hn::Stream(planes[kChannel], u8, out);
      }
    }
  }
}

template <typename Out>
void stream_planes(const PixelView& rows, const PixelTarget& target, std::size_t top) {
  for (std::int64_t y = 0, step = kRowsAtOnce; y < rows.height; y += step) {
    const PixelView band = rows.crop({y, std::min(y + step, rows.height)}, {0, rows.width});
    for (const auto stream :
         {stream_channel<0, Out>, stream_channel<1, Out>, stream_channel<2, Out>}) {
      stream(band, target, top + static_cast<std::size_t>(y));
    }
  }
}

struct Scratch {
  std::vector<float> scale, bias;
  std::vector<std::uint8_t> planes, converted;

  /// Planar: one vector for each channel. Interleaved: the channels in turn.
  void write_factors(const PixelTarget& target, std::size_t channels, bool planar) {
    scale.clear();
    bias.clear();
    for (std::size_t i = 0; i < (planar ? channels * kFloats : channels + kFloats); ++i) {
      const std::size_t channel = planar ? i / kFloats : i % channels;
      scale.push_back(target.scale.empty() ? 1 : target.scale[channel]);
      bias.push_back(target.bias.empty() ? 0 : target.bias[channel]);
    }
  }
};

template <typename In, typename Out>
void convert_rows(const PixelView& rows, std::size_t top, const PixelTarget& target) {
  constexpr bool kCopies = std::is_integral_v<Out>;
  const auto width = static_cast<std::size_t>(rows.width);
  const auto height = static_cast<std::size_t>(rows.height);
  const auto channels = static_cast<std::size_t>(rows.channels);
  const bool planar = target.planar && channels > 1;
  if constexpr (sizeof(In) == 1 && sizeof(Out) != 2) {
    if (planar && channels == 3 && target.streaming &&
        (reinterpret_cast<std::uintptr_t>(target.data) | width) % kVectorBytes == 0) {
      stream_planes<Out>(rows, target, top);
      return;
    }
  }
  auto& scratch = per_thread<Scratch>();
  // Aligned, since stores that straddle cache lines take twice as long.
  const Band converted(scratch.converted, width * std::max(channels, kRowsAtOnce) * sizeof(Out), 1);

  if constexpr (!kCopies) {
    scratch.write_factors(target, channels, planar);
  }
  const auto finish = [&](const In* in, std::size_t count, std::size_t plane,
                          std::size_t place) HWY_ATTR {
    if constexpr (kCopies) {
      emit(in, count, target, place);
    } else {
      const Pattern pattern{&scratch.scale[plane * kFloats], &scratch.bias[plane * kFloats],
                            planar ? 1 : static_cast<std::uint32_t>(channels)};
      emit_converted(in, count, pattern, converted.row<Out>(0), target, place);
    }
  };

  if (!planar) {
    const std::size_t stride = target.stride == 0 ? width * channels * sizeof(Out)
                                                  : static_cast<std::size_t>(target.stride);
    for (std::size_t y = 0; y < height; ++y) {
      finish(rows.row<In>(static_cast<std::int64_t>(y)), width * channels, 0, (top + y) * stride);
    }
    return;
  }
  const Band planes(scratch.planes, kRowsAtOnce * width * sizeof(In), channels);
  for (std::size_t y = 0; y < height; y += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, height - y);
    for (std::size_t i = 0; i < count; ++i) {
      split_channels(rows.row<In>(static_cast<std::int64_t>(y + i)), width, channels,
                     planes.row<In>(0) + (i * width), planes.stride / sizeof(In));
    }
    for (std::size_t c = 0; c < channels; ++c) {
      finish(planes.row<In>(c), count * width, c,
             ((c * static_cast<std::size_t>(target.height)) + top + y) * width * sizeof(Out));
    }
  }
}

}  // namespace

void store_any_rows(const PixelView& rows, std::size_t top, const PixelTarget& target) {
  with_pixel_type(rows.dtype, [&]<typename In>(In /*type*/) {
    if (target.dtype == DType::float16) {
      convert_rows<In, hwy::float16_t>(rows, top, target);
    } else if (target.dtype == DType::bfloat16) {
      convert_rows<In, hwy::bfloat16_t>(rows, top, target);
    } else if (target.dtype == DType::float32) {
      convert_rows<In, float>(rows, top, target);
    } else {
      convert_rows<In, In>(rows, top, target);
    }
  });
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(store_any_rows);

void store_rows(const PixelView& rows, std::int64_t top, const PixelTarget& target) {
  HWY_DYNAMIC_DISPATCH(store_any_rows)(rows, static_cast<std::size_t>(top), target);
}

}  // namespace dlcache
#endif
