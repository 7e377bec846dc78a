// A VocFile holds one Pascal VOC XML file, which labels one image.
#pragma once

#include "base/file.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

struct VocFile {
  std::string filename;
  FrameSize size;
  /// Their categories are unset, and their tags say whether they are difficult.
  std::vector<Instance> instances;
  /// These are the instances' class names, in the same order.
  std::vector<std::string> names;
};

/// Reads only the start of the file.
bool looks_like_voc(const Path& path);

/// Throws Error, naming the line of a fault.
VocFile read_voc_file(const Path& path);

}  // namespace dlcache
