// One Pascal VOC XML file, which labels one image.
#pragma once

#include "base/file.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

struct VocFile {
  std::string filename;
  FrameSize size;
  /// Their categories are unset, and their tags say whether they are difficult.
  std::vector<Instance> instances;
  /// Each instance's class.
  std::vector<std::string> names;
};

/// It reads only the file's start.
bool looks_like_voc(const Path& path);

/// Throws Error, naming the line of a fault.
VocFile read_voc_file(const Path& path);

}  // namespace dlcache
