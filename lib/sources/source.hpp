// A dataset on disk, as the compiler sees it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/names.hpp"
#include "decode/color_table.hpp"
#include "dlcache/field.hpp"
#include "sources/annotations.hpp"

namespace dlcache {

enum class SourceFormat : std::uint8_t {
  classes,
  splits,
  images,
  yolo,
  coco,
  voc,
  deeplabcut,
  masks,
  csv,
  frames
};

enum class ClassOrder : std::uint8_t { text, numeric };

template <>
struct Names<SourceFormat> {
  static constexpr std::array kAll = {"classes", "splits",     "images", "yolo", "coco",
                                      "voc",     "deeplabcut", "masks",  "csv",  "frames"};
};

template <>
struct Names<ClassOrder> {
  static constexpr std::array kAll = {"text", "numeric"};
};

struct SourceOptions {
  /// Unset, it is recognised.
  std::optional<SourceFormat> format;
  ClassOrder class_order = ClassOrder::text;
  /// Where the images are, for a layout that does not say.
  std::optional<Path> images;
  /// A table of the colours in masks.
  std::optional<Path> mask_colors;
};

struct SourceItem {
  /// Not a Path, which takes several times the memory.
  std::string file;
  std::string key;
  std::vector<std::string> splits;
  /// -1 for none.
  std::int64_t label = -1;
  /// Why it cannot be read, if that is known already.
  std::string problem;
  std::string mask_file;
  std::int64_t image_id = -1;
  /// The number of the sequence that it is a frame of, or -1.
  std::int64_t video = -1;
  /// The image's size according to its labels, or zeros.
  FrameSize declared_size;
  /// Given the size of the frame that was labelled. Any thread may call it, and it throws Error for
  /// a bad label. Unset for an image without instances.
  std::function<Annotations(FrameSize)> annotations;
};

/// What every sample has, beside its image and original size.
struct LabelKinds {
  bool label = false;
  std::optional<DType> mask;
  /// Empty if the masks hold their values themselves.
  ColorTable mask_colors;
  /// Boxes and categories.
  bool instances = false;
  bool polygons = false;
  std::int64_t keypoints = 0;
  std::int64_t unique_keypoints = 0;
  /// Takes each instance's tag, as bool or int64.
  std::optional<Field> tag;
  bool image_id = false;
};

struct SourceSummary {
  SourceFormat format = SourceFormat::classes;
  /// What was recognised, in words.
  std::string description;
  LabelKinds kinds;
  /// For the cache's metadata, which leaves out the empty ones.
  std::map<std::string, std::vector<std::string>> name_lists;
  std::map<std::string, std::vector<std::int64_t>> number_lists;
  std::int64_t items = 0;
  /// These names and the splits' are UTF-8.
  std::vector<std::string> classes;
  std::vector<std::string> splits;
  /// What the user may not expect.
  std::vector<std::string> notices;
};

/// Called often during a long walk. It may throw to give up.
using Tick = std::function<void()>;

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] virtual const SourceSummary& summary() const = 0;

  /// In the byte order of their keys; but frames come by sequence, and in their order in it.
  virtual void for_each(const std::function<void(SourceItem)>& visit) const = 0;
};

/// Throws Error if the layout is ambiguous or holds no images.
std::unique_ptr<Source> open_source(const Path& path, const SourceOptions& options,
                                    const Tick& tick);

}  // namespace dlcache
