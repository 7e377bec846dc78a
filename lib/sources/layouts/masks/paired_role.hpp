// The kinds of file that pair with images by name. The code in this folder pairs them all in one
// way, and calls such a file a mask, whichever role it has.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

struct PairedRole {
  /// This is the option that says where the files are, by its name in `dlcache.build`.
  const char* option;
  std::optional<Path> SourceOptions::* member;
  /// Messages call one file and several files by these two.
  const char* one;
  const char* many;

  [[nodiscard]] bool is_mask() const { return member == &SourceOptions::masks; }

  /// Returns the remedy that reads the files in this folder or pattern as depth maps or targets.
  [[nodiscard]] Remedy remedy(const Path& files) const {
    return {std::string("To read them as images and their ") + many,
            {{"format", kPairsFormat}, {option, files}}};
  }
};

inline constexpr PairedRole kMaskRole = {"masks", &SourceOptions::masks, "mask", "masks"};
inline constexpr PairedRole kDepthRole = {"depth", &SourceOptions::depth, "depth map",
                                          "depth maps"};
inline constexpr PairedRole kTargetRole = {"targets", &SourceOptions::targets, "target", "targets"};
inline constexpr std::array kPairedRoles = {kMaskRole, kTargetRole, kDepthRole};

}  // namespace dlcache
