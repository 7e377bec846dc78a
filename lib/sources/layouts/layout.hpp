// The annotated layouts. docs/architecture.md shows how to add one.
#pragma once

#include "sources/listing.hpp"

/// The table of layouts, in the order in which they are tried. Each name is a value of `--format`,
/// and the file of a layout such as coco defines `Layout coco_layout()`.
// clang-format off
#define DLCACHE_LAYOUTS(LAYOUT) \
  LAYOUT(deeplabcut)            \
  LAYOUT(yolo)                  \
  LAYOUT(labelme)               \
  LAYOUT(coco)                  \
  LAYOUT(voc)                   \
  LAYOUT(cvat)                  \
  LAYOUT(masks)                 \
  LAYOUT(csv)                   \
  LAYOUT(frames)                \
  LAYOUT(pairs)
// clang-format on

namespace dlcache {

/// Describes one way of laying out an annotated dataset, and how to recognise and read it.
struct Layout {
  /// What to do if `--format` names this layout, but `find` finds nothing.
  enum class IfNotFound : std::uint8_t { refuse, read_if_paths_are_given, read };

  /// Returns the files or folders by which it recognises `request.path`, or none if it does not.
  /// Every layout's `find` runs on every source, so it must open only a few files.
  std::vector<Path> (*find)(const Request& request);
  /// Reads `request.found`. It adds the items to the listing, sets the description, classes and
  /// fields of its summary, and calls its `explain` for each label file that it has read. It throws
  /// Error if the dataset as a whole cannot be read, or Refusal if options would help.
  void (*read)(const Request& request, Listing& listing);
  /// What `find` looks for, in words that complete "--format NAME needs ...".
  std::string_view sign;
  /// The options that describe a source and that it takes. Any other is refused.
  std::vector<std::string_view> options = {"--images", "--labels", "--splits"};
  IfNotFound if_not_found = IfNotFound::refuse;
  /// Whether the source must be a folder, and cannot be a label file.
  bool needs_folder = false;
  /// Whether the items stay in the order in which `read` added them. Otherwise they are sorted.
  bool keeps_order = false;
  /// The table fills this in.
  const char* name = nullptr;
};

#define DLCACHE_DECLARE_LAYOUT(name) Layout name##_layout();
DLCACHE_LAYOUTS(DLCACHE_DECLARE_LAYOUT)

}  // namespace dlcache
