// These functions are one CUDA thread's work in unpacking an uploaded batch. The host can run them
// too. nvcc reads this file, so it includes no other header of the project.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define DLCACHE_ANYWHERE __host__ __device__ inline
#else
#define DLCACHE_ANYWHERE inline
#endif

namespace dlcache {

/// A thread's position in a launch. It handles every `columns`-th item of every `rows`-th row.
struct ThreadPlace {
  std::size_t column, columns, row, rows;
};

/// Plain copies that share one launch. Each copy is one row of the launch.
struct Copies {
  static constexpr std::size_t kMaxPieces = 16;

  struct Piece {
    /// The source must be aligned to 16 bytes.
    const void* from;
    void* to;
    std::size_t bytes;
  };

  Piece pieces[kMaxPieces];  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code.
  std::size_t count;
};

enum class Element : std::uint8_t { uint8, uint16, int16, float16, bfloat16, float32 };

/// Converts B×H×W×C images to a batch's dtype and layout. Each image is one row of the launch.
struct Conversion {
  const void* from;
  void* to;
  /// `from_type` is not one of the 16-bit floats. `to_type` is the same, or floating point.
  Element from_type, to_type;
  bool planar;
  std::size_t images, pixels, channels;
  /// Points to a scale for each channel, and then a bias for each. Only float results use them.
  const float* factors;
};

/// Float16 and BFloat16 hold the bits of a 16-bit float, and select the overload of `store`.
struct Float16 {
  std::uint16_t bits;
};

struct BFloat16 {
  std::uint16_t bits;
};

DLCACHE_ANYWHERE std::uint32_t bits_of(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

/// Drops the low `count` bits, rounding to nearest with ties to even.
DLCACHE_ANYWHERE std::uint32_t round_off(std::uint32_t bits, unsigned count) {
  return (bits + ((bits >> count) & 1U) + (1U << (count - 1)) - 1) >> count;
}

DLCACHE_ANYWHERE void store(float value, float& to) { to = value; }

DLCACHE_ANYWHERE void store(float value, BFloat16& to) {
  const bool is_nan = bits_of(fabsf(value)) > 0x7f800000U;
  to.bits = static_cast<std::uint16_t>(is_nan ? 0x7fc0U : round_off(bits_of(value), 16));
}

DLCACHE_ANYWHERE void store(float value, Float16& to) {
  const std::uint32_t size = bits_of(fabsf(value));
  std::uint32_t bits = round_off(size - ((127U - 15U) << 23U), 13);
  if (size < (127U - 14U) << 23U) {
    // Adding 0.5 leaves a subnormal's ten bits, rounded, at the bottom of the significand.
    bits = bits_of(fabsf(value) + 0.5F) - bits_of(0.5F);
  } else if (size >= (127U + 16U) << 23U) {
    bits = size > 0x7f800000U ? 0x7e00U : 0x7c00U;
  }
  to.bits = static_cast<std::uint16_t>(bits | ((bits_of(value) >> 16U) & 0x8000U));
}

template <typename From, typename To>
DLCACHE_ANYWHERE void convert_share(const Conversion& job, ThreadPlace thread) {
  const std::size_t pixel_step = job.planar ? 1 : job.channels;
  const std::size_t channel_step = job.planar ? job.pixels : 1;
  for (std::size_t image = thread.row; image < job.images; image += thread.rows) {
    const From* from = static_cast<const From*>(job.from) + (image * job.pixels * job.channels);
    To* to = static_cast<To*>(job.to) + (image * job.pixels * job.channels);
    for (std::size_t pixel = thread.column; pixel < job.pixels; pixel += thread.columns) {
      for (std::size_t c = 0; c < job.channels; ++c) {
        const From value = from[(pixel * job.channels) + c];
        To& result = to[(pixel * pixel_step) + (c * channel_step)];
        if constexpr (std::is_integral_v<To>) {
          result = value;
        } else {
          store(fmaf(static_cast<float>(value), job.factors[c], job.factors[job.channels + c]),
                result);
        }
      }
    }
  }
}

/// Sixteen bytes that move with one instruction.
struct alignas(16) Quad {
  std::uint64_t low, high;
};

DLCACHE_ANYWHERE void copy_share(const Copies& job, ThreadPlace thread) {
  for (std::size_t row = thread.row; row < job.count; row += thread.rows) {
    const Copies::Piece piece = job.pieces[row];
    const bool aligned = reinterpret_cast<std::uintptr_t>(piece.to) % sizeof(Quad) == 0;
    const std::size_t quads = aligned ? piece.bytes / sizeof(Quad) : 0;
    for (std::size_t i = thread.column; i < quads; i += thread.columns) {
      static_cast<Quad*>(piece.to)[i] = static_cast<const Quad*>(piece.from)[i];
    }
    for (auto i = (quads * sizeof(Quad)) + thread.column; i < piece.bytes; i += thread.columns) {
      static_cast<unsigned char*>(piece.to)[i] = static_cast<const unsigned char*>(piece.from)[i];
    }
  }
}

/// Calls `body` with values of a conversion's two C++ types.
template <typename Body>
auto with_elements(const Conversion& job, const Body& body) {
  const auto from = [&](auto source) {
    switch (job.to_type) {
      case Element::float16:
        return body(source, Float16{});
      case Element::bfloat16:
        return body(source, BFloat16{});
      case Element::float32:
        return body(source, float{});
      default:
        return body(source, source);
    }
  };
  switch (job.from_type) {
    case Element::uint8:
      return from(std::uint8_t{});
    case Element::uint16:
      return from(std::uint16_t{});
    case Element::int16:
      return from(std::int16_t{});
    default:
      return from(float{});
  }
}

/// The size of a launch: `blocks` × kThreads columns of threads, and `rows` rows of them.
struct LaunchShape {
  static constexpr unsigned kThreads = 256;

  unsigned blocks, rows;

  /// Gives each thread about four items, within CUDA's limits.
  LaunchShape(std::size_t items, std::size_t all_rows)
      : blocks(at_most(1 + (items / (std::size_t{4} * kThreads)))), rows(at_most(all_rows)) {}

  explicit LaunchShape(const Conversion& job) : LaunchShape(job.pixels, job.images) {}

  explicit LaunchShape(const Copies& job) : LaunchShape(longest(job) / sizeof(Quad), job.count) {}

 private:
  static unsigned at_most(std::size_t count) {
    return static_cast<unsigned>(count < 65535 ? count : 65535);
  }

  static std::size_t longest(const Copies& job) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < job.count; ++i) {
      bytes = job.pieces[i].bytes > bytes ? job.pieces[i].bytes : bytes;
    }
    return bytes;
  }
};

}  // namespace dlcache
