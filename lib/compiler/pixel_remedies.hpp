// Suggests options that let a cache hold images which it cannot hold as they are. Finding them may
// decode those images again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/refusal.hpp"
#include "decode/prepare.hpp"
#include "sources/container.hpp"

namespace dlcache {

/// One file's values of the properties that all the images of a cache must share.
struct PixelFormat {
  SourceFile file;
  DType dtype = DType::uint8;
  int channels = 0;
  std::optional<double> nodata;
};

/// Each remedy removes all the differences between the two. `jpeg` says whether that is the codec.
std::vector<Remedy> remedies_for_mix(const PixelFormat& first, const PixelFormat& other,
                                     const PixelOptions& options, bool jpeg);

/// Returns the remedies for an image that the jpeg codec cannot hold.
std::vector<Remedy> remedies_for_jpeg(const PixelFormat& image, const PixelOptions& options);

}  // namespace dlcache
