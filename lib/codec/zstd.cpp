// The lossless codec for any field: a reversible filter that suits the field, followed by zstd.
#define ZSTD_STATIC_LINKING_ONLY  // For the number of one parameter, which a library may refuse.
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <new>

#include "base/per_thread.hpp"
#include "codec/codec.hpp"
#include "kernels/gradient.hpp"

namespace dlcache {
namespace {

/// A smaller block does not pay for its entropy table.
constexpr std::size_t kMinBlockBytes = 2048;

enum class Filter : std::uint8_t { none, gradient, byte_planes };

Filter filter_of(const ChunkLayout& layout) {
  if ((layout.kind == Kind::image || layout.kind == Kind::dense) &&
      layout.dtype != DType::float32) {
    return Filter::gradient;
  }
  return size_of(layout.dtype) > 1 ? Filter::byte_planes : Filter::none;
}

TileShape tile_of(const ChunkLayout& layout) {
  return {static_cast<std::size_t>(layout.shape[0]), static_cast<std::size_t>(layout.shape[1]),
          static_cast<std::size_t>(layout.shape[2]), size_of(layout.dtype)};
}

/// From `count` elements to their byte planes, or back. A constant width lets it vectorise.
template <std::size_t kWidth, bool kToPlanes>
void move_bytes(const std::byte* __restrict from, std::size_t count, std::byte* __restrict to) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < kWidth; ++byte) {
      const std::size_t in_plane = (byte * count) + i;
      const std::size_t in_element = (i * kWidth) + byte;
      to[kToPlanes ? in_plane : in_element] = from[kToPlanes ? in_element : in_plane];
    }
  }
}

template <bool kToPlanes>
void move_planes(Bytes from, std::size_t width, std::byte* to) {
  constexpr std::array kByWidth = {move_bytes<2, kToPlanes>, move_bytes<4, kToPlanes>,
                                   move_bytes<8, kToPlanes>, move_bytes<16, kToPlanes>};
  const auto move = kByWidth.at(static_cast<std::size_t>(std::countr_zero(width)) - 1);
  move(from.data(), from.size() / width, to);
}

std::span<std::byte> filtered_bytes(std::size_t size) {
  auto& memory = per_thread<std::vector<std::byte>, struct Filtered>();
  memory.resize(std::max(memory.size(), size));
  return std::span(memory).first(size);
}

template <auto kCreate, auto kFree>
auto* thread_context() {
  using Context = std::remove_pointer_t<decltype(kCreate())>;
  auto& context = per_thread<std::shared_ptr<Context>>();
  if (!context) {
    context.reset(kCreate(), kFree);
  }
  if (!context) {
    throw std::bad_alloc();
  }
  return context.get();
}

/// Appends one frame, in which a block ends after every `step` bytes.
void compress(ZSTD_CCtx* context, Bytes values, std::size_t step, std::vector<std::byte>& out) {
  const std::size_t start = out.size();
  const std::size_t steps = step == 0 ? 1 : values.size() / step;
  out.resize(start + (steps * ZSTD_compressBound(step)));
  ZSTD_outBuffer frame = {out.data() + start, out.size() - start, 0};
  ZSTD_CCtx_setPledgedSrcSize(context, values.size());
  for (std::size_t i = 0; i < steps; ++i) {
    ZSTD_inBuffer part = {values.data() + (i * step), step, 0};
    const std::size_t left =
        ZSTD_compressStream2(context, &frame, &part, i + 1 == steps ? ZSTD_e_end : ZSTD_e_flush);
    if (left != 0) {
      ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
      fail("zstd could not compress a chunk: {}", ZSTD_getErrorName(left));
    }
  }
  out.resize(start + frame.pos);
}

/// In a noisy scene the high bytes are a coin's tosses, full of chance matches that take twice as
/// long to decode as entropy coding alone. So that replaces the frame from `start` on, if it is no
/// larger.
void prefer_no_matches(ZSTD_CCtx* context, Bytes values, std::size_t step, std::size_t start,
                       std::vector<std::byte>& out) {
  const std::size_t second = out.size();
  ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
  ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, 1);
  compress(context, values, step, out);
  if (out.size() - second <= second - start) {
    out.erase(out.begin() + static_cast<std::ptrdiff_t>(start),
              out.begin() + static_cast<std::ptrdiff_t>(second));
  } else {
    out.resize(second);
  }
}

void encode_zstd(const ChunkLayout& layout, Bytes values, std::vector<std::byte>& out) {
  const Filter filter = filter_of(layout);
  if (filter != Filter::none) {
    const auto filtered = filtered_bytes(values.size());
    const std::size_t width = size_of(layout.dtype);
    if (filter == Filter::gradient) {
      gradient_filter(values, tile_of(layout), filtered);
    } else {
      move_planes<true>(values, width, filtered.data());
    }
    values = filtered;
  }
  // Short and distant matches in a photo's residuals are chance: leaving them to the entropy coder
  // is smaller, and faster both ways. Zero asks for the level's default.
  ZSTD_CCtx* context = thread_context<ZSTD_createCCtx, ZSTD_freeCCtx>();
  const bool residuals = filter == Filter::gradient;
  ZSTD_CCtx_reset(context, ZSTD_reset_parameters);
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, residuals ? 7 : 0);
  ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, residuals ? 6 : 0);
  // Low bytes are nearly noise and high bytes nearly constant. A block for each plane gives each
  // its own entropy table, which is smaller and decodes faster.
  const bool two_planes = residuals && size_of(layout.dtype) == 2;
  const std::size_t plane = two_planes ? tile_of(layout).height * tile_of(layout).width : 0;
  const std::size_t step = plane >= kMinBlockBytes ? plane : values.size();
  const std::size_t start = out.size();
  compress(context, values, step, out);
  if (two_planes) {
    prefer_no_matches(context, values, step, start, out);
  }
}

bool decode_zstd(const ChunkLayout& layout, Bytes stored, std::span<std::byte> values) {
  const Filter filter = filter_of(layout);
  const auto filtered = filter == Filter::none ? values : filtered_bytes(values.size());
  if (ZSTD_decompressDCtx(thread_context<ZSTD_createDCtx, ZSTD_freeDCtx>(), filtered.data(),
                          filtered.size(), stored.data(), stored.size()) != values.size()) {
    return false;
  }
  if (filter == Filter::gradient) {
    gradient_unfilter(filtered, tile_of(layout), values);
  } else if (filter == Filter::byte_planes) {
    move_planes<false>(filtered, size_of(layout.dtype), values.data());
  }
  return true;
}

}  // namespace

CodecType zstd_codec() {
  return {"lossless, about half the size, and several times slower", encode_zstd, decode_zstd};
}

}  // namespace dlcache
