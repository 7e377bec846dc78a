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
#include "base/refusal.hpp"
#include "decode/color_table.hpp"
#include "dlcache/field.hpp"
#include "sources/annotations.hpp"
#include "sources/inventory.hpp"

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
  frames,
  labelme,
  cvat
};

enum class ClassOrder : std::uint8_t { text, numeric };

/// What a table's labels are: one class, any number of classes, real values, or absent.
enum class LabelType : std::uint8_t { single, multi, real, none };

template <>
struct Names<SourceFormat> {
  static constexpr std::array kAll = {"classes", "splits", "images",     "yolo",
                                      "coco",    "voc",    "deeplabcut", "masks",
                                      "csv",     "frames", "labelme",    "cvat"};
};

template <>
struct Names<ClassOrder> {
  static constexpr std::array kAll = {"text", "numeric"};
};

template <>
struct Names<LabelType> {
  static constexpr std::array kAll = {"class", "multi", "real", "none"};
};

/// As `mask_colors`, this numbers the colours that the masks have, instead of naming a table.
inline constexpr std::string_view kAutoColors = "auto";

/// What is unset is found from the source's files.
struct SourceOptions {
  std::optional<SourceFormat> format;
  ClassOrder class_order = ClassOrder::text;
  /// Each of these two is a folder or a `FilePattern`.
  std::optional<Path> images;
  std::optional<Path> masks;
  /// The label file, or the folder of label files.
  std::optional<Path> labels;
  /// The folder of lists such as `train.txt`, or a pattern that marks the split in their names.
  std::optional<Path> splits;
  /// A table of the colours in masks, or `kAutoColors`.
  std::optional<Path> mask_colors;
  /// A mask's grey levels from this one up become 1, and the others 0.
  std::optional<int> mask_threshold;
  /// Headings in a table. `label_column` may list several, between commas.
  std::optional<std::string> path_column;
  std::optional<std::string> label_column;
  std::optional<std::string> split_column;
  /// What stands between the labels in one cell.
  std::optional<std::string> label_separator;
  std::optional<LabelType> label_type;
};

/// An option whose value is a path, by its name in `dlcache.build`.
struct PathOption {
  const char* name;
  std::optional<Path> SourceOptions::* member;
};

inline constexpr std::array kPathOptions = {
    PathOption{"images", &SourceOptions::images},
    PathOption{"masks", &SourceOptions::masks},
    PathOption{"labels", &SourceOptions::labels},
    PathOption{"splits", &SourceOptions::splits},
    PathOption{"mask_colors", &SourceOptions::mask_colors},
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
  /// Options that would avoid the problem.
  std::vector<Remedy> remedies;
  std::string mask_file;
  std::int64_t image_id = -1;
  /// The number of the sequence that it is a frame of, or -1.
  std::int64_t video = -1;
  /// The image's size according to its labels, or zeros.
  FrameSize declared_size;
  /// Given the size of the frame that was labelled. Any thread may call it, and it throws Error for
  /// a bad label. Unset for an image without instances.
  std::function<Annotations(FrameSize)> annotations;
  /// The stored bytes of each of `LabelKinds::columns`.
  std::vector<std::string> values;
};

/// What every sample has, beside its image and original size.
struct LabelKinds {
  bool label = false;
  std::optional<DType> mask;
  /// Empty if the masks hold their values themselves.
  ColorTable mask_colors;
  /// As in `SourceOptions`, or 0 for none.
  int mask_threshold = 0;
  /// The value that white becomes in a 1-bit mask.
  int mask_white = 1;
  /// Boxes and categories.
  bool instances = false;
  bool polygons = false;
  std::int64_t keypoints = 0;
  std::int64_t unique_keypoints = 0;
  /// Takes each instance's tag, as bool or int64.
  std::optional<Field> tag;
  bool image_id = false;
  /// Fields from a table's columns. Each is text or has a fixed shape.
  std::vector<Field> columns;
};

struct SourceSummary {
  SourceFormat format = SourceFormat::classes;
  /// The given options and what was recognised. With these, the source is read this way again.
  SourceOptions options;
  /// What was recognised, in words.
  std::string description;
  /// The few folders that hold the images, for telling the user.
  std::vector<std::string> image_folders;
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

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] const SourceSummary& summary() const { return summary_; }
  SourceSummary& summary() { return summary_; }

  /// In the byte order of their keys; but frames come by sequence, and in their order in it.
  virtual void for_each(const std::function<void(SourceItem)>& visit) const = 0;

 private:
  SourceSummary summary_;
};

/// Makes the options' paths absolute. A relative one starts at the working folder if it exists
/// there, and otherwise at the source's folder.
SourceOptions with_absolute_paths(SourceOptions options, const Path& source);

/// Throws Error if the source holds no images, and Refusal if no one reading explains its files.
std::unique_ptr<Source> open_source(const Path& path, const SourceOptions& options,
                                    const Tick& tick);

}  // namespace dlcache
