// Small image files, written by each format's own library or by hand, and a container of such files
// that is not on any disk.
#pragma once

#include <png.h>

#include <atomic>
#include <map>

#include "base/byte_views.hpp"
#include "base/errors.hpp"
#include "sources/container.hpp"

namespace dlcache::test {

inline constexpr int kFileWidth = 16;
inline constexpr int kFileHeight = 8;

/// Returns smooth RGB pixels that depend on `shade`, from 0 to 60.
inline std::string gradient_pixels(int shade) {
  std::string pixels;
  for (int y = 0; y < kFileHeight; ++y) {
    for (int x = 0; x < kFileWidth; ++x) {
      pixels += {static_cast<char>(shade + (2 * x)), static_cast<char>(shade + (2 * y)),
                 static_cast<char>(shade)};
    }
  }
  return pixels;
}

/// `pixels` are RGB, or grey if there are only a third as many.
inline std::string png_file(const std::string& pixels) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = kFileWidth;
  image.height = kFileHeight;
  image.format = std::ssize(pixels) > std::int64_t{kFileWidth} * kFileHeight ? PNG_FORMAT_RGB
                                                                             : PNG_FORMAT_GRAY;
  std::string file(4096, '\0');
  png_alloc_size_t size = file.size();
  png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr);
  return file.substr(0, size);
}

class MemoryContainer final : public Container {
 public:
  [[nodiscard]] std::shared_ptr<const ByteReader> open(const std::string& name) const override {
    ++opened;
    return std::make_shared<MemoryReader>(name, files.at(name));
  }

  [[nodiscard]] Stamp stamp(const std::string& name, const ByteReader* /*opened*/) const override {
    return {fingerprint(name, files.at(name)), true};
  }

  std::map<std::string, std::string> files;
  mutable std::atomic<int> opened = 0;
};

}  // namespace dlcache::test
