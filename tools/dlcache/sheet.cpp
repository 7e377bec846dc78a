#include "sheet.hpp"

#include <fcntl.h>
#include <png.h>

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <random>

#include "base/errors.hpp"
#include "lettering.hpp"

namespace dlcache::cli {
namespace {

constexpr int kGap = 4;
constexpr double kBackground = 32;

std::vector<std::byte> encode_png(const cv::Mat& pixels) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(pixels.cols);
  image.height = static_cast<png_uint_32>(pixels.rows);
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data, 0, nullptr) == 0) {
    fail("cannot encode the sheet: {}", static_cast<const char*>(image.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

cv::Mat fit_tile(const cv::Mat& image, int side) {
  const double zoom = static_cast<double>(side) / std::max(image.cols, image.rows);
  const cv::Size size(std::max(cvRound(image.cols * zoom), 1),
                      std::max(cvRound(image.rows * zoom), 1));
  cv::Mat tile;
  cv::resize(image, tile, size, 0, 0, zoom < 1 ? cv::INTER_AREA : cv::INTER_NEAREST_EXACT);
  return tile;
}

Sheet lay_out(std::span<const Tile> tiles) {
  cv::Size cell;
  for (const Tile& tile : tiles) {
    cell = {std::max(cell.width, tile.pixels.cols), std::max(cell.height, tile.pixels.rows)};
  }
  const auto count = static_cast<int>(tiles.size());
  const int columns = cvCeil(std::sqrt(count));
  const int rows = (count + columns - 1) / columns;
  const cv::Size step = cell + cv::Size(kGap, kLineHeight + kGap);
  const cv::Scalar background = cv::Scalar::all(kBackground);
  Sheet sheet;
  sheet.pixels =
      cv::Mat(kGap + (rows * step.height), kGap + (columns * step.width), CV_8UC3, background);
  for (int number = 0; const Tile& tile : tiles) {
    const cv::Point corner(kGap + (number % columns * step.width),
                           kGap + (number / columns * step.height));
    tile.pixels.copyTo(sheet.pixels(sheet.places.emplace_back(corner, tile.pixels.size())));
    cv::Mat line = sheet.pixels({corner.x, corner.y + tile.pixels.rows, cell.width, kLineHeight});
    render_text(line, tile.caption, {}, background);
    ++number;
  }
  return sheet;
}

void write_png(const Path& path, const cv::Mat& pixels) {
  const std::vector<std::byte> bytes = encode_png(pixels);
  const Path partial =
      path.parent_path() / fmt::format(".preview-{:08x}.partial", std::random_device()());
  try {
    File file(partial, O_WRONLY | O_CREAT | O_EXCL);
    file.write(bytes);
    file.sync();
    rename_file(partial, path);
  } catch (const Error& error) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    fail("{} was not written: {}", quote(path.native()), error.what());
  }
}

}  // namespace dlcache::cli
