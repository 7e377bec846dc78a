// Predicts a build's size and time by compiling a sample of its images in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/options.hpp"

namespace dlcache {

/// This many images are enough to tell whether a build fits on the disk, and too few to delay it.
inline constexpr std::size_t kImagesForRoomCheck = 24;

/// The predicted size of the whole cache with one codec, and the time to build it.
struct CodecEstimate {
  Codec codec = Codec::raw;
  std::uint64_t bytes = 0;
  /// This is two standard errors of `bytes`.
  std::uint64_t margin = 0;
  /// This assumes that the disks keep up.
  double seconds = 0;
};

/// The predictions for a whole build, and what the sample showed about the images.
struct Estimate {
  std::int64_t sampled = 0;
  /// These are the sampled items that could not be read.
  std::vector<SourceItem> unreadable;
  /// This has an entry for each codec that was asked for and can hold the images.
  std::vector<CodecEstimate> codecs;
  /// This is the predicted size of all the source's readable image and mask files.
  std::uint64_t source_bytes = 0;
  /// This holds the stored size of each readable image of the sample.
  std::vector<cv::Size> sizes;
  /// Whether some are TIFFs so large that they are likely to be read in windows, and not resized.
  bool has_scenes = false;
};

/// Samples at most `images` items, which are chosen evenly by the hashes of their keys. Of a
/// source that is best read in order, they are the first.
Estimate estimate_build(const Source& source, const BuildOptions& options,
                        const std::vector<Codec>& codecs, std::size_t images, Observer& observer);

}  // namespace dlcache
