// From a file to the pixels that are stored: converted, resized and upright.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/names.hpp"
#include "decode/decode.hpp"

namespace dlcache {

enum class Channels : std::uint8_t { rgb, gray, all };

enum class ResizeFilter : std::uint8_t { area, bilinear, bicubic, lanczos, nearest_exact };

enum class Background : std::uint8_t { white, black };

template <>
struct Names<Background> {
  static constexpr std::array kAll = {"white", "black"};
};

template <>
struct Names<Channels> {
  static constexpr std::array kAll = {"rgb", "gray", "all"};
};

template <>
struct Names<ResizeFilter> {
  static constexpr std::array kAll = {"area", "bilinear", "bicubic", "lanczos", "nearest-exact"};
};

struct PixelOptions {
  /// At most one of these three.
  std::optional<int> short_side;
  std::optional<int> long_side;
  /// Width and height.
  std::optional<std::array<int, 2>> size;
  ResizeFilter interpolation = ResizeFilter::area;
  /// Unset, it is `rgb` for pictures, and a raster keeps all its bands but alpha.
  std::optional<Channels> channels;
  /// uint8, uint16 or float32; unset, the file's own.
  std::optional<DType> dtype;
  /// Instead of `channels`: the file's bands, from 1.
  std::vector<int> bands;
  /// Replaces each file's own.
  std::optional<double> nodata;
  /// Of any file. Unset, it is kMaxPixels, except for a scene.
  std::optional<std::int64_t> max_pixels;
  /// What shows through transparent pixels. Unset, alpha is dropped.
  std::optional<Background> background;
};

struct PreparedImage {
  /// Dense, and only its `rows`. A scene's has one channel, with a column for each band of a pixel.
  cv::Mat pixels;
  /// As it is stored.
  cv::Size size;
  int channels = 0;
  /// All of them, unless it is a scene: a TIFF that is too large to hold, of which these are a
  /// sample.
  Slice rows;
  /// Upright, before resizing.
  cv::Size original_size;
  /// The EXIF value that was applied.
  int orientation = 1;
  std::optional<double> nodata;
  /// It is a large TIFF, which is likely to be read in windows.
  bool wants_tiles = false;
  /// The most pixels of its mask that may be held whole.
  std::int64_t held_limit = kMaxPixels;

  [[nodiscard]] bool is_scene() const { return rows.size() < size.height; }
};

/// For uint8, uint16, int16, int32 and float32.
int depth_of(DType dtype);
DType dtype_of_depth(int depth);

/// `reserve` is told about how many bytes the work will take, before any are taken. Throws Error as
/// `decode_image` does.
PreparedImage prepare_image(const std::shared_ptr<const ByteReader>& file,
                            const PixelOptions& options,
                            const std::function<void(std::size_t)>& reserve);

}  // namespace dlcache
