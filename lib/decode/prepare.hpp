// Turns an image file into the pixels that are stored: converted, resized and upright.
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

/// The options of a build that decide which pixels are stored for an image file.
struct PixelOptions {
  /// At most one of these three may be set. `size` is a width and a height.
  std::optional<int> short_side;
  std::optional<int> long_side;
  std::optional<std::array<int, 2>> size;
  ResizeFilter interpolation = ResizeFilter::area;
  /// If this is unset, ordinary images become RGB, and a raster keeps all its bands but alpha.
  std::optional<Channels> channels;
  /// This is uint8, uint16 or float32. If it is unset, each file keeps its own.
  std::optional<DType> dtype;
  /// These bands, numbered from 1, are kept. They are an alternative to `channels`.
  std::vector<int> bands;
  /// This replaces each file's own nodata value.
  std::optional<double> nodata;
  /// This limits the pixels of any file. If it is unset, kMaxPixels limits all but scenes.
  std::optional<std::int64_t> max_pixels;
  /// This shows through transparent pixels. If it is unset, alpha is simply dropped.
  std::optional<Background> background;
};

/// An image that is ready to encode. For a scene, which is a TIFF too large to hold in memory, it
/// has only a sample of the rows.
struct PreparedImage {
  /// These are the `rows`, contiguous. A scene has one channel, with each pixel's bands as columns.
  cv::Mat pixels;
  /// This is the size at which the whole image is stored.
  cv::Size size;
  int channels = 0;
  /// These are all the rows, unless the image is a scene.
  Slice rows;
  /// This is the upright size before resizing.
  cv::Size original_size;
  /// This is the EXIF orientation that was applied.
  int orientation = 1;
  std::optional<double> nodata;
  /// Whether the image is a large TIFF, which is likely to be read in windows.
  bool wants_tiles = false;
  /// The image's mask may be held in memory whole only if it has at most this many pixels.
  std::int64_t held_limit = kMaxPixels;

  [[nodiscard]] bool is_scene() const { return rows.size() < size.height; }
};

/// These convert to and from OpenCV's depths, for uint8, uint16, int16, int32 and float32 only.
int depth_of(DType dtype);
DType dtype_of_depth(int depth);

/// Calls `reserve` with about how many bytes the work will need, before it allocates any. Throws
/// Error as `decode_image` does.
PreparedImage prepare_image(const std::shared_ptr<const ByteReader>& file,
                            const PixelOptions& options,
                            const std::function<void(std::size_t)>& reserve);

/// Does the same for pixels that a decoder could have given: 8 or 16 bits, and up to 4 channels.
/// The result may refer to them.
PreparedImage prepare_picture(const cv::Mat& pixels, const PixelOptions& options,
                              const std::function<void(std::size_t)>& reserve);

/// Does the same for an array of any bands, which all stay unless the options say otherwise.
PreparedImage prepare_bands(const cv::Mat& pixels, const PixelOptions& options,
                            const std::function<void(std::size_t)>& reserve);

/// Returns false if `prepare_bands` would leave any array as it is.
bool changes_bands(const PixelOptions& options);

}  // namespace dlcache
