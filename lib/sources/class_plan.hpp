// Which folders of a source are wrappers, splits and classes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/listing.hpp"

namespace dlcache {

/// All images in and below a folder have this split and class.
struct LabelledFolder {
  const Folder* folder = nullptr;
  std::string split;
  /// Unset for images without labels.
  std::optional<std::string> label;
};

struct ClassPlan {
  /// It is classes, splits or images.
  std::string format = kClassesFormat;
  /// The folder below any wrappers.
  const Folder* base = nullptr;
  /// None lies in another.
  std::vector<LabelledFolder> folders;
  std::vector<std::string> notices;
};

/// With a format in the options, the folders are taken as that says. Without one, it throws Refusal
/// unless they look like classes, splits or plain images.
ClassPlan plan_classes(const Request& request);

}  // namespace dlcache
