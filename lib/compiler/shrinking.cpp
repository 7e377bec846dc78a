#include "compiler/shrinking.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxQuietGrowth = 10;
constexpr int kUsualShortSide = 256;
constexpr int kMinSide = 32;

/// The share of the sample's pixels that `--short-side` would leave.
double share_at(const Estimate& estimate, int side) {
  double now = 0;
  double then = 0;
  for (const cv::Size2d size : estimate.sizes) {
    now += size.area();
    then += std::max(size.aspectRatio(), 1 / size.aspectRatio()) * side * side;
  }
  return then / now;
}

/// The largest size, found by halving, that leaves at most this share of the pixels.
std::optional<Remedy> resize_to_share(const Estimate& estimate, const PixelOptions& pixels,
                                      double share) {
  const auto remedy = [](const char* option, const std::string& value) {
    return Remedy{"To store smaller images", {{option, value}}};
  };
  const auto given = pixels.long_side ? pixels.long_side : pixels.short_side;
  const auto own = pixels.size ? (*pixels.size)[0] : given;
  if (!own) {
    for (int side = 4 * kUsualShortSide; side >= kMinSide; side /= 2) {
      if (share_at(estimate, side) <= share) {
        return remedy("short_side", std::to_string(side));
      }
    }
    return std::nullopt;
  }
  for (int by = 2; *own / by >= kMinSide; by *= 2) {
    if (share * by * by < 1) {
      continue;
    }
    const std::string side = std::to_string(*own / by);
    if (pixels.size) {
      return remedy("size", fmt::format("{}x{}", side, std::max((*pixels.size)[1] / by, 1)));
    }
    return remedy(pixels.long_side ? "long_side" : "short_side", side);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Remedy> remedies_for_room(const Source& source, const BuildOptions& options,
                                      std::uint64_t free_bytes, Observer& observer) {
  const Estimate estimate = estimate_build(source, options, {kAllCodecs.begin(), kAllCodecs.end()},
                                           kImagesForRoomCheck, observer);
  std::vector<Remedy> remedies;
  if (estimate.sizes.empty()) {
    return remedies;
  }
  const std::uint64_t own_bytes =
      std::ranges::find(estimate.codecs, options.codec, &CodecEstimate::codec)->bytes;
  // Each goes before the last, so that the message ends with a resize, or else the lossless codec.
  for (const CodecEstimate& codec : estimate.codecs) {
    const auto bytes = static_cast<double>(codec.bytes + codec.margin);
    const double share = static_cast<double>(free_bytes) / bytes;
    if (codec.codec == options.codec && !estimate.has_scenes) {
      // Smaller images compress less well, and their labels do not shrink.
      const double safety = codec.codec == Codec::raw ? 1.25 : 2.5;
      if (auto resize = resize_to_share(estimate, options.pixels, std::min(share, 1.0) / safety)) {
        remedies.insert(remedies.begin(), std::move(*resize));
      }
    } else if (codec.bytes < own_bytes && share >= 1) {
      remedies.insert(
          remedies.begin(),
          {fmt::format("To compress the cache to about {} with a {} codec",
                       human_bytes(codec.bytes), is_lossy(codec.codec) ? "lossy" : "lossless"),
           {{"codec", std::string(name_of(codec.codec))}, {"quality", ""}}});
    }
  }
  for (Remedy& remedy : remedies) {
    remedy.purpose += options.part ? " (all parts need the same option)" : "";
  }
  return remedies;
}

std::optional<std::string> describe_growth(const Estimate& estimate, const BuildOptions& options) {
  const PixelOptions& pixels = options.pixels;
  const std::uint64_t bytes = estimate.codecs[0].bytes;
  if (pixels.short_side || pixels.long_side || pixels.size || estimate.source_bytes == 0 ||
      bytes <= kMaxQuietGrowth * estimate.source_bytes) {
    return std::nullopt;
  }
  std::vector<std::string> advice;
  if (const double share = share_at(estimate, kUsualShortSide); share < 1 && !estimate.has_scenes) {
    advice.push_back(
        fmt::format("--short-side {} would reduce it to about {}", kUsualShortSide,
                    human_bytes(static_cast<std::uint64_t>(share * static_cast<double>(bytes)))));
  } else if (!estimate.has_scenes) {
    advice.emplace_back("--short-side N would store smaller images");
  }
  if (options.codec == Codec::raw) {
    advice.emplace_back("--codec packed would compress it losslessly");
  }
  advice.emplace_back("--dry-run compares the sizes for all codecs");
  return fmt::format(
      "the cache will take about {}, which is {} times the size of its source ({}). {}",
      human_bytes(bytes), bytes / estimate.source_bytes, human_bytes(estimate.source_bytes),
      fmt::join(advice, "; "));
}

}  // namespace dlcache
