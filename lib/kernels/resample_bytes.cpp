// The uint8 path. One axis is blended straight from the source, into a band that stays in the
// first-level cache, and the other from that band.
#include <algorithm>
#include <cstring>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/avx512.hpp"
#include "kernels/resample.hpp"
#include "kernels/resample_columns.hpp"
#include "kernels/store_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample_bytes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/blends-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace dlcache::HWY_NAMESPACE {
namespace {

/// Fetches source rows ahead of their use, a few lines at a time, so that the wait for memory
/// overlaps the arithmetic.
class RowPrefetcher {
 public:
  /// Goes through the source from the top, or from the bottom. Decoded rows need no fetching.
  RowPrefetcher(const PixelRows& input, std::size_t row_bytes, bool downwards)
      : row_bytes_(row_bytes) {
    if (const PixelView& source = input.shape(); input.is_whole()) {
      row_ = source.row<std::uint8_t>(downwards ? 0 : source.height - 1);
      stride_ = downwards ? source.stride : -source.stride;
      height_ = source.height;
    }
  }

  /// Allows it to go on until `rows` rows are fetched, and returns about how many lines that is.
  std::size_t allow(std::int64_t rows) {
    limit_ = std::min(rows, height_);
    return static_cast<std::size_t>(std::max<std::int64_t>(limit_ - done_, 0)) *
           ((row_bytes_ + 126) / 64);
  }

  HWY_INLINE void advance(std::size_t lines) {
    for (; lines > 0 && done_ < limit_; --lines) {
      __builtin_prefetch(row_ + std::min(x_, row_bytes_ - 1));
      if (x_ >= row_bytes_ - 1) {
        x_ = 0;
        row_ += stride_;
        ++done_;
      } else {
        x_ += 64;
      }
    }
  }

 private:
  const std::uint8_t* row_ = nullptr;
  std::int64_t stride_ = 0;
  std::int64_t height_ = 0;
  std::size_t row_bytes_;
  std::size_t x_ = 0;
  std::int64_t done_ = 0;
  std::int64_t limit_ = 0;
};

// The two ways in which a loop along the rows fetches ahead.
struct InSteps {
  RowPrefetcher* prefetcher;
  std::size_t lines;

  static void at(const std::uint8_t* /*place*/) {}
  HWY_INLINE void step() const { prefetcher->advance(lines); }
};

struct InNextBand {
  std::int64_t offset;

  HWY_INLINE void at(const std::uint8_t* place) const { __builtin_prefetch(place + offset); }
  static void step() {}
};

struct Scratch {
  FixedTaps rows, columns;
  ShuffleTaps shuffles;
  WordTaps words;
  std::vector<std::uint8_t> thin, tall, wide, finished;
};

/// A copy of a source whose rows are shorter than a vector, with rows that can be read as one.
PixelView widen(PixelView source, std::size_t row_bytes, std::vector<std::uint8_t>& memory) {
  memory.resize(static_cast<std::size_t>(source.height) * kVectorBytes);
  for (std::int64_t y = 0; y < source.height; ++y) {
    std::memcpy(&memory[static_cast<std::size_t>(y) * kVectorBytes], source.row<std::uint8_t>(y),
                row_bytes);
  }
  source.data = reinterpret_cast<const std::byte*>(memory.data());
  source.stride = kVectorBytes;
  return source;
}

/// Blends a band of output rows from `top` on. The next band's rows are fetched evenly over
/// `stages` stages, of which this is the first. Returns about how many cache lines they have.
HWY_INLINE std::size_t blend_band(const PixelRows& input, std::size_t row_bytes, const Taps& rows,
                                  const FixedTaps& fixed, std::size_t top, Band out,
                                  RowPrefetcher& ahead, std::size_t stages) {
  const std::size_t stop = std::min(top + kBandRows, rows.size());
  const auto next = static_cast<std::int64_t>(std::min(stop + kBandRows, rows.size()));
  const std::size_t lines = ahead.allow((input.shape().height * next / std::ssize(rows)) + 2);
  const Slice used = rows.inputs_of(top, stop);
  const PixelView inputs = input.rows(used);
  for (std::size_t y = top; y < stop; ++y) {
    ahead.advance(lines / (stages * kBandRows));
    const RowTaps taps{inputs.row<std::uint8_t>(rows.first[y] - used.start), inputs.stride,
                       rows.count[y], &fixed.weights[y * fixed.pairs]};
    blend_rows(taps, fixed.narrow, row_bytes, out.row<std::uint8_t>(y - top));
  }
  return lines;
}

/// Serves any taps, and has the least to do where the source has many more rows than the target.
void resample_rows_first(const PixelRows& input, std::size_t row_bytes, const Taps& rows,
                         const Taps& columns, const PixelTarget& target, Scratch& scratch,
                         RowPrefetcher& ahead) {
  const PixelView& source = input.shape();
  const auto channels = static_cast<std::size_t>(source.channels);
  const bool same_columns = columns.is_identity();
  const Band tall(scratch.tall, row_bytes);
  const Band finished = same_columns ? tall : Band(scratch.finished, columns.size() * channels);

  for (std::size_t top = 0; top < rows.size(); top += kBandRows) {
    const std::size_t height = std::min(kBandRows, rows.size() - top);
    const std::size_t lines = blend_band(input, row_bytes, rows, scratch.rows, top, tall, ahead, 2);
    if (!same_columns && scratch.columns.narrow) {
      const std::size_t steps = scratch.shuffles.loads.size() / (2 * kBlocks);
      blend_columns_narrow(tall.view(source, kBandRows, 0), scratch.columns, scratch.shuffles,
                           finished, InSteps{&ahead, (lines / 2 / steps) + 1});
    } else if (!same_columns) {
      blend_columns_wide(tall, columns, scratch.columns, channels, finished,
                         InSteps{&ahead, (lines / 2 / columns.size()) + 1});
    }
    store_rows(finished.view(source, height, columns.size()), static_cast<std::int64_t>(top),
               target);
  }
}

/// For RGB whose columns suit WordTaps. Several bands are blended down before each blend across.
void resample_tall_bands(const PixelRows& input, std::size_t row_bytes, const Taps& rows,
                         const Taps& columns, const PixelTarget& target, Scratch& scratch,
                         RowPrefetcher& ahead) {
  const PixelView& source = input.shape();
  const Band tall(scratch.tall, row_bytes, kTallBandRows);
  const Band finished(scratch.finished, columns.size() * 3, kTallBandRows);
  for (std::size_t top = 0; top < rows.size(); top += kTallBandRows) {
    const std::size_t height = std::min(kTallBandRows, rows.size() - top);
    for (std::size_t y = 0; y < height; y += kBandRows) {
      Band part = tall;
      part.data = tall.row<std::uint8_t>(y);
      blend_band(input, row_bytes, rows, scratch.rows, top + y, part, ahead, 1);
    }
    resample_rgb_columns(tall, height, static_cast<std::size_t>(source.width), columns,
                         scratch.words, finished);
    store_rows(finished.view(source, height, columns.size()), static_cast<std::int64_t>(top),
               target);
  }
}

/// The source's rows, blended along their length a band at a time. It holds the last two bands.
class WideRows {
 public:
  WideRows(const PixelRows& source, std::size_t bytes, bool downwards, Scratch& scratch)
      : source_(&source),
        ring_(scratch.wide, bytes, 2 * kBandRows),
        step_(downwards ? kBand : -kBand),
        next_(downwards ? 0 : (source.shape().height - 1) / kBand * kBand),
        scratch_(&scratch) {}

  /// The rows that are asked for move one way only.
  HWY_INLINE FourRows from(std::int64_t first, std::int64_t count) {
    while (step_ > 0 ? first + count > next_ : first < next_ + kBand) {
      blend_next();
    }
    return {row(first), row(first + 1), row(first + 2), row(first + 3)};
  }

 private:
  static constexpr auto kBand = static_cast<std::int64_t>(kBandRows);

  [[nodiscard]] std::uint8_t* row(std::int64_t y) const {
    return ring_.row<std::uint8_t>(static_cast<std::size_t>(y) % (2 * kBandRows));
  }

  void blend_next() {
    const std::int64_t below = source_->shape().height - next_ - kBand;
    PixelView in = source_->rows({next_, next_ + kBand + std::min<std::int64_t>(below, 0)});
    static_assert(kColumnOverread <= PixelRows::kOverread);
    if (source_->is_whole() ? below * in.stride < kColumnOverread : below < 0) {
      // Nothing past the source's end may be read.
      const auto bytes = static_cast<std::size_t>(in.width * in.channels);
      const Band copy(scratch_->tall, bytes);
      for (std::int64_t y = 0; y < in.height; ++y) {
        std::memcpy(copy.row<std::byte>(static_cast<std::size_t>(y)), in.row<std::byte>(y), bytes);
      }
      in = copy.view(in, kBandRows, 0);
    }

    Band out = ring_;
    out.data = row(next_);
    blend_columns_narrow(in, scratch_->columns, scratch_->shuffles, out,
                         InNextBand{source_->is_whole() ? step_ * in.stride : 0});
    next_ += step_;
  }

  const PixelRows* source_;
  Band ring_;
  std::int64_t step_;
  /// The top of the next band.
  std::int64_t next_;
  Scratch* scratch_;
};

bool runs_one_way(const Taps& taps) {
  unsigned ways = 0;
  for (std::size_t i = 1; i < taps.size(); ++i) {
    const std::int32_t start = taps.first[i] - taps.first[i - 1];
    ways |= (start > 0 ? 1U : 0U) | (start < 0 ? 2U : 0U);
  }
  return ways != 3;
}

/// For narrow taps. The cheaper loop comes last, and can write straight into the target.
void resample_columns_first(const PixelRows& input, const Taps& rows, std::size_t width,
                            const PixelTarget& target, Scratch& scratch) {
  const PixelView& source = input.shape();
  const std::size_t bytes = width * static_cast<std::size_t>(source.channels);
  const bool plain = target.dtype == DType::uint8 && (!target.planar || source.channels == 1);
  const bool aligned = (reinterpret_cast<std::uintptr_t>(target.data) | bytes) % kStreamBytes == 0;
  const bool direct = plain && (aligned || !target.streaming);
  const bool streams = direct && target.streaming;
  const std::size_t stride = target.stride == 0 ? bytes : static_cast<std::size_t>(target.stride);
  const Band finished(scratch.finished, bytes);
  // The loop along the rows fetches the next band. This one gives it a start on each row after
  // those: on the left half with AVX2, and on all of it with AVX-512.
  const auto fetched =
      static_cast<std::size_t>(input.is_whole() ? source.width * source.channels : 0);
  const std::size_t pace = fetched * kVectorBytes / bytes;
  const bool downwards = rows.first.front() <= rows.first.back();
  const std::int64_t lead = std::int64_t{2 * kBandRows} * (downwards ? 1 : -1);
  WideRows wide(input, bytes, downwards, scratch);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    const FourRows inputs = wide.from(rows.first[y], rows.count[y]);
    const std::int64_t later = std::clamp<std::int64_t>(rows.first[y] + lead, 0, source.height - 1);
    const auto* ahead = input.is_whole() ? source.row<std::uint8_t>(later) : inputs[0];
    const std::uint32_t* weights = &scratch.rows.weights[y * scratch.rows.pairs];
    std::uint8_t* out = direct ? reinterpret_cast<std::uint8_t*>(target.data) + (y * stride)
                               : finished.row<std::uint8_t>(y % kBandRows);
    if (scratch.rows.pairs == 1 && streams) {
      blend_rows_narrow<false, true>(inputs, weights, bytes, out, ahead, pace);
    } else if (scratch.rows.pairs == 1) {
      blend_rows_narrow<false, false>(inputs, weights, bytes, out, ahead, pace);
    } else if (streams) {
      blend_rows_narrow<true, true>(inputs, weights, bytes, out, ahead, pace);
    } else {
      blend_rows_narrow<true, false>(inputs, weights, bytes, out, ahead, pace);
    }
    if (const std::size_t done = (y % kBandRows) + 1;
        !direct && (done == kBandRows || y + 1 == rows.size())) {
      store_rows(finished.view(source, done, width), static_cast<std::int64_t>(y + 1 - done),
                 target);
    }
  }
}

}  // namespace

void resample_any_bytes(const PixelRows& given, const Taps& rows, const Taps& columns,
                        const PixelTarget& target) {
  auto& scratch = per_thread<Scratch>();
  const PixelView& source = given.shape();
  const auto channels = static_cast<std::size_t>(source.channels);
  std::size_t row_bytes = static_cast<std::size_t>(source.width) * channels;
  const PixelRows input =
      row_bytes < kVectorBytes ? widen(given.all(), row_bytes, scratch.thin) : given;
  row_bytes = std::max(row_bytes, kVectorBytes);
  RowPrefetcher ahead(input, row_bytes, rows.first.front() <= rows.first.back());
  ahead.advance(ahead.allow(kBandRows));
  const bool same_columns = columns.is_identity();
  scratch.rows.assign(rows);
  if (channels == 3 && scratch.words.assign(columns)) {
    resample_tall_bands(input, row_bytes, rows, columns, target, scratch, ahead);
    return;
  }
  if (!same_columns) {
    scratch.columns.assign(columns);
    if (scratch.columns.narrow) {
      scratch.shuffles.assign(columns, scratch.columns, channels, kBlockBytes, kVectorBytes);
    }
  }
  // The order of the axes decides the rounding, so it is the same for every length of vector.
  constexpr std::size_t kMaxVectorLength = 64;
  if (!same_columns && scratch.rows.narrow && scratch.columns.narrow &&
      columns.size() * channels >= kMaxVectorLength && 2 * source.height <= 3 * std::ssize(rows) &&
      runs_one_way(rows)) {
    resample_columns_first(input, rows, columns.size(), target, scratch);
  } else {
    resample_rows_first(input, row_bytes, rows, columns, target, scratch, ahead);
  }
}

}  // namespace dlcache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dlcache {

HWY_EXPORT(resample_any_bytes);

void resample_bytes(const PixelRows& source, const Taps& rows, const Taps& columns,
                    const PixelTarget& target) {
  HWY_DYNAMIC_DISPATCH(resample_any_bytes)(source, rows, columns, target);
}

}  // namespace dlcache
#endif
