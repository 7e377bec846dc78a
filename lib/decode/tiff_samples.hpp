// Reads a TIFF's samples a few rows at a time, in bounded memory, whatever its tiles, strips and
// planes. One thread uses it at a time. Every failure throws Error, without naming the file.
#pragma once

#include <map>
#include <vector>

#include "base/mapping.hpp"
#include "decode/tiff_file.hpp"
#include "decode/tiff_header.hpp"
#include "dlcache/array.hpp"

namespace dlcache {

class TiffSamples {
 public:
  /// It allocates no pixels yet, so the caller can still refuse an image that is too large.
  explicit TiffSamples(std::shared_ptr<const ByteReader> file);

  [[nodiscard]] const TiffHeader& header() const { return header_; }

  /// Returns whether reading a row may decode all those above it, unless they were just read.
  [[nodiscard]] bool sequential() const { return mapping_.has_value(); }

  /// Chooses the bands that `read` returns, numbered from 0, and their order. Call it first.
  void select(std::span<const int> bands);

  /// Returns one channel of the header's depth, with each pixel's bands as columns.
  cv::Mat read(Slice rows);

 private:
  /// Decodes the rows of a compressed strip that is too large to hold, for one plane.
  struct Cursor {
    Cursor(const ByteReader& file, Bytes mapped) : tiff(file, mapped) {}

    TiffFile tiff;
    int next_row = 0;
  };

  /// Fills `held_` with the row of blocks that has this row.
  void load(int row);
  void load_converted();
  /// Decodes one block into `block_`. Returns false for a hole in a sparse file.
  bool decode_block(cv::Rect area, int plane);
  void decode_stored_row(std::uint32_t strip, int row);
  void decode_compressed_row(int row, int plane);
  /// Returns a row of the block with its samples converted to the header's depth.
  const std::uint8_t* widen(std::uint8_t* row);
  /// Copies a row of the block to `out`. Each pick is a band of the block and its place in `out`.
  void scatter(const std::uint8_t* row, int width, std::span<const cv::Vec2i> picks,
               std::uint8_t* out) const;

  std::shared_ptr<const ByteReader> file_;
  TiffFile tiff_;
  TiffHeader header_;
  /// A block is what is decoded at once: a tile, a strip, or one row of a large strip.
  cv::Size block_size_;
  int block_row_bytes_ = 0;
  int strip_rows_ = 0;
  bool by_rows_ = false;
  /// This is the number of bands in each pixel of a block.
  int block_bands_ = 1;
  /// This is the whole file if its strips are large and compressed. It is mapped if possible.
  Bytes whole_;
  std::optional<Mapping> mapping_;
  std::string copy_;
  std::map<int, Cursor> cursors_;
  int selected_ = 0;
  /// This holds the picks that `scatter` takes for each plane.
  std::map<int, std::vector<cv::Vec2i>> picks_;
  cv::Mat block_;
  cv::Mat wide_;
  cv::Mat held_;
  Slice held_rows_;
};

}  // namespace dlcache
