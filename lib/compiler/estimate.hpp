// Predicts a build's size and time by compiling a sample of its images in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/options.hpp"

namespace dlcache {

/// Enough to tell whether a build fits, and too few to delay it.
inline constexpr std::size_t kImagesForRoomCheck = 24;

struct CodecEstimate {
  Codec codec = Codec::raw;
  std::uint64_t bytes = 0;
  /// Two standard errors of `bytes`.
  std::uint64_t margin = 0;
  /// If the disks keep up.
  double seconds = 0;
};

struct Estimate {
  std::int64_t sampled = 0;
  /// The sampled items that could not be read.
  std::vector<SourceItem> unreadable;
  /// Those asked for, without any that cannot hold the images.
  std::vector<CodecEstimate> codecs;
  /// Of all the readable image and mask files.
  std::uint64_t source_bytes = 0;
  /// The stored size of each readable image of the sample.
  std::vector<cv::Size> sizes;
  /// Some are TIFFs so large that they are likely to be read in windows, and not resized.
  bool has_scenes = false;
};

/// The sample has at most `images`, spread evenly by the hashes of their keys.
Estimate estimate_build(const Source& source, const BuildOptions& options,
                        const std::vector<Codec>& codecs, std::size_t images, Observer& observer);

}  // namespace dlcache
