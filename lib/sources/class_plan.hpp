// Decides which folders of a source are splits, which are classes, and which only wrap others.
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
  /// The label is unset for images without a class.
  std::optional<std::string> label;
};

/// How a tree of folders is read. It points into the request's inventory, which must outlive it.
struct ClassPlan {
  /// The format is classes, splits or images.
  std::string format = kClassesFormat;
  /// This is the folder inside any wrappers.
  const Folder* base = nullptr;
  /// None of these folders lies inside another.
  std::vector<LabelledFolder> folders;
  std::vector<std::string> notices;
};

/// Interprets the folders as the options' format says. Without a format, it throws Refusal unless
/// they look like classes, splits or plain images.
ClassPlan plan_classes(const Request& request);

}  // namespace dlcache
