#include "decode/tiff_samples.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/arrays.hpp"
#include "base/errors.hpp"

namespace dlcache {
namespace {

/// Whole strips decode about twice as fast as their rows do.
constexpr std::int64_t kMaxWholeStrip = std::int64_t{16} << 20U;
constexpr std::int64_t kMaxRowOfBlocks = std::int64_t{4} << 30U;
constexpr std::int64_t kDecoderBytes = std::int64_t{128} << 10U;

/// Has libjpeg undo the chroma subsampling.
void ask_for_rgb(const TiffFile& tiff) {
  if (tiff.number<std::uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
      tiff.number<std::uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR) {
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
}

void check_held(std::int64_t width, std::int64_t height, std::int64_t pixel_bytes,
                std::int64_t limit = kMaxTiffBlock) {
  if (width < 1 || height < 1 || width > limit / height / pixel_bytes) {
    fail("decoding a {1}x{2} block of it would take more than {0}. Save it with smaller tiles",
         human_bytes(static_cast<std::uint64_t>(limit)), width, height);
  }
}

/// The first sample is in the highest bits.
template <typename T>
void unpack(const std::uint8_t* in, int bits, std::span<T> out) {
  std::uint32_t pending = 0;
  int count = 0;
  for (T& sample : out) {
    for (; count < bits; count += 8) {
      pending = (pending << 8U) | *in++;
    }
    count -= bits;
    sample = static_cast<T>((pending >> count) & ((1U << bits) - 1));
  }
}

template <typename T>
void to_doubles(const std::uint8_t* in, cv::Mat& out) {
  const std::span samples(reinterpret_cast<const T*>(in), out.total());
  std::ranges::transform(samples, out.ptr<double>(), [](T x) { return static_cast<double>(x); });
}

template <std::size_t kBytes>
void copy_band(const std::uint8_t* from, std::size_t from_step, std::uint8_t* to,
               std::size_t to_step, int count) {
  for (int i = 0; i < count; ++i, from += from_step, to += to_step) {
    std::memcpy(to, from, kBytes);
  }
}

}  // namespace

TiffSamples::TiffSamples(std::shared_ptr<const ByteReader> file)
    : file_(std::move(file)), tiff_(*file_), header_(read_tiff_header(*file_, tiff_)) {
  const auto [width, height] = header_.size;
  if (header_.converted) {
    check_held(width, height, 4);
    block_bands_ = 4;
    return;
  }
  ask_for_rgb(tiff_);
  const bool planar = tiff_.number<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  block_bands_ = planar ? 1 : header_.bands;
  const std::int64_t pixel_bytes = std::int64_t{header_.bands} * CV_ELEM_SIZE1(header_.depth);
  const bool tiled = TIFFIsTiled(tiff_.get()) != 0;
  if (tiled) {
    const auto tile_width = tiff_.number<std::uint32_t>(TIFFTAG_TILEWIDTH, 0);
    const auto tile_height = tiff_.number<std::uint32_t>(TIFFTAG_TILELENGTH, 0);
    check_held(tile_width, tile_height, pixel_bytes);
    block_size_ = {static_cast<int>(tile_width), static_cast<int>(tile_height)};
  } else {
    strip_rows_ = static_cast<int>(std::clamp<std::int64_t>(
        tiff_.number<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), 1, height));
    by_rows_ = pixel_bytes * width * strip_rows_ > kMaxWholeStrip;
    block_size_ = {width, by_rows_ ? 1 : strip_rows_};
    if (by_rows_ && tiff_.number<std::uint16_t>(TIFFTAG_COMPRESSION, 1) != COMPRESSION_NONE) {
      // Without this, libtiff would read the whole strip into memory for each plane.
      const File* local = file_->as_file();
      whole_ = local != nullptr ? mapping_.emplace(*local).bytes()
                                : bytes_of(copy_ = file_->read_all(kMaxTiffBlock));
    }
  }
  const std::int64_t row_bytes =
      divide_up(std::int64_t{block_size_.width} * block_bands_ * header_.bits, 8);
  tiff_.check([&] {
    return row_bytes > 0 &&
           row_bytes == (tiled ? TIFFTileRowSize(tiff_.get()) : TIFFScanlineSize(tiff_.get()));
  });
  block_row_bytes_ = static_cast<int>(row_bytes);
}

void TiffSamples::select(std::span<const int> bands) {
  for (const int band : bands) {
    const bool planar = block_bands_ == 1;
    picks_[planar ? band : 0].emplace_back(planar ? 0 : band, selected_++);
  }
  check_held(header_.size.width, std::clamp(block_size_.height, 1, header_.size.height),
             std::int64_t{selected_} * CV_ELEM_SIZE1(header_.depth), kMaxRowOfBlocks);
  // Each plane's cursor has a decoder, and its own list of all the strips.
  const std::int64_t cursor_bytes =
      kDecoderBytes + (std::int64_t{16} * TIFFNumberOfStrips(tiff_.get()));
  if (!whole_.empty() && std::ssize(picks_) * cursor_bytes > kMaxTiffBlock) {
    fail("it has too many bands in large compressed strips. Select fewer with --bands");
  }
}

cv::Mat TiffSamples::read(Slice rows) {
  cv::Mat samples(static_cast<int>(rows.size()), header_.size.width * selected_, header_.depth);
  for (auto row = static_cast<int>(rows.start); row < rows.stop; ++row) {
    if (row < held_rows_.start || row >= held_rows_.stop) {
      header_.converted ? load_converted() : load(row);
    }
    std::memcpy(samples.ptr(row - static_cast<int>(rows.start)),
                held_.ptr(row - static_cast<int>(held_rows_.start)), samples.step[0]);
  }
  if (mapping_) {
    release(mapping_->bytes());
  }
  return samples;
}

void TiffSamples::load(int row) {
  const auto [width, height] = header_.size;
  const int top = row - (row % block_size_.height);
  held_rows_ = {};
  block_.create(block_size_.height, block_row_bytes_, CV_8U);
  held_.create(std::min(block_size_.height, height), width * selected_, header_.depth);
  const int rows = std::min(block_size_.height, height - top);
  const cv::Mat hole(1, 1, header_.depth, cv::Scalar(header_.nodata.value_or(0)));
  for (const auto& [plane, picks] : picks_) {
    for (int left = 0; left < width; left += block_size_.width) {
      const cv::Rect area(left, top, std::min(block_size_.width, width - left), rows);
      const bool present = decode_block(area, plane);
      const cv::Mat filler = present ? cv::Mat() : cv::repeat(hole, 1, area.width * block_bands_);
      for (int y = 0; y < rows; ++y) {
        scatter(present ? widen(block_.ptr(y)) : filler.data, area.width, picks,
                held_.ptr(y, left * selected_));
      }
    }
  }
  held_rows_ = {top, top + rows};
}

void TiffSamples::load_converted() {
  const auto [width, height] = header_.size;
  cv::Mat rgba(header_.size, CV_8UC4);
  // Asking for the file's own orientation leaves the rows as they are.
  tiff_.check([&] {
    return TIFFReadRGBAImageOriented(tiff_.get(), static_cast<std::uint32_t>(rgba.cols),
                                     static_cast<std::uint32_t>(rgba.rows),
                                     rgba.ptr<std::uint32_t>(), header_.orientation, 1) != 0;
  });
  held_.create(height, width * selected_, CV_8U);
  for (int y = 0; y < height; ++y) {
    scatter(rgba.ptr(y), width, picks_.at(0), held_.ptr(y));
  }
  held_rows_ = {0, height};
}

bool TiffSamples::decode_block(cv::Rect area, int plane) {
  TIFF* tiff = tiff_.get();
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const auto x = static_cast<std::uint32_t>(area.x);
  const auto y = static_cast<std::uint32_t>(area.y);
  const auto sample = static_cast<std::uint16_t>(plane);
  const std::uint32_t number =
      tiled ? TIFFComputeTile(tiff, x, y, 0, sample) : TIFFComputeStrip(tiff, y, sample);
  int unlisted = 0;
  if (TIFFGetStrileOffsetWithErr(tiff, number, &unlisted) == 0) {
    tiff_.check([&] { return unlisted == 0 && TIFFGetStrileByteCount(tiff, number) == 0; });
    return false;
  }
  if (by_rows_) {
    !whole_.empty() ? decode_compressed_row(area.y, plane) : decode_stored_row(number, area.y);
    return true;
  }
  const tmsize_t size = tmsize_t{tiled ? block_.rows : area.height} * block_.cols;
  tiff_.check([&] {
    return (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number, block_.data, size) ==
           size;
  });
  return true;
}

void TiffSamples::decode_stored_row(std::uint32_t strip, int row) {
  TIFF* tiff = tiff_.get();
  const std::span out(reinterpret_cast<std::byte*>(block_.data), block_.total());
  const std::uint64_t start = TIFFGetStrileOffset(tiff, strip);
  const std::uint64_t skipped = static_cast<std::uint64_t>(row % strip_rows_) * out.size();
  tiff_.check([&] {
    return start < file_->size() && skipped + out.size() <= TIFFGetStrileByteCount(tiff, strip) &&
           file_->read_at(start + skipped, out) == out.size();
  });
  if (tiff_.number<std::uint16_t>(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB) {
    TIFFReverseBits(block_.data, block_.cols);
  }
  if (TIFFIsByteSwapped(tiff) != 0 && header_.bits % 16 == 0) {
    const auto bytes = static_cast<std::size_t>(header_.bits / 8);
    for (std::size_t at = 0; at < out.size(); at += bytes) {
      std::ranges::reverse(out.subspan(at, bytes));
    }
  }
}

void TiffSamples::decode_compressed_row(int row, int plane) {
  const auto [entry, is_new] = cursors_.try_emplace(plane, *file_, whole_);
  Cursor& cursor = entry->second;
  if (is_new) {
    ask_for_rgb(cursor.tiff);
  }
  if (const int first = row - (row % strip_rows_);
      cursor.next_row < first || cursor.next_row > row) {
    cursor.next_row = first;
  }
  for (; cursor.next_row <= row; ++cursor.next_row) {
    cursor.tiff.check([&] {
      TIFF* tiff = cursor.tiff.get();
      return TIFFScanlineSize(tiff) == block_.cols &&
             TIFFReadScanline(tiff, block_.data, static_cast<std::uint32_t>(cursor.next_row),
                              static_cast<std::uint16_t>(plane)) == 1;
    });
  }
}

const std::uint8_t* TiffSamples::widen(std::uint8_t* row) {
  const int bits = header_.bits;
  const int format = header_.format;
  if (bits == 8 * CV_ELEM_SIZE1(header_.depth) && (bits < 64 || format == SAMPLEFORMAT_IEEEFP)) {
    return row;
  }
  wide_.create(1, block_size_.width * block_bands_, header_.depth);
  if (header_.depth == CV_8U) {
    unpack(row, bits, std::span(wide_.ptr<std::uint8_t>(), wide_.total()));
  } else if (header_.depth == CV_16U) {
    unpack(row, bits, std::span(wide_.ptr<std::uint16_t>(), wide_.total()));
  } else if (header_.depth != CV_64F) {
    cv::Mat(1, wide_.cols, bits == 8 ? CV_8S : CV_16F, row).convertTo(wide_, header_.depth);
  } else if (bits == 32) {
    to_doubles<std::uint32_t>(row, wide_);
  } else {
    (format == SAMPLEFORMAT_INT ? to_doubles<std::int64_t> : to_doubles<std::uint64_t>)(row, wide_);
  }
  return wide_.data;
}

void TiffSamples::scatter(const std::uint8_t* row, int width, std::span<const cv::Vec2i> picks,
                          std::uint8_t* out) const {
  const std::size_t bytes = held_.elemSize();
  const auto times = [&](int count) { return static_cast<std::size_t>(count) * bytes; };
  if (selected_ == block_bands_ && std::cmp_equal(picks.size(), selected_) &&
      std::ranges::all_of(picks, [](const cv::Vec2i& pick) { return pick[0] == pick[1]; })) {
    std::memcpy(out, row, times(width * selected_));
    return;
  }
  constexpr std::array kCopies = {copy_band<1>, copy_band<2>, copy_band<4>, copy_band<8>};
  const auto copy = kCopies.at(static_cast<std::size_t>(std::countr_zero(bytes)));
  for (const cv::Vec2i& pick : picks) {
    copy(row + times(pick[0]), times(block_bands_), out + times(pick[1]), times(selected_), width);
  }
}

}  // namespace dlcache
