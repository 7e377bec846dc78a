// A Source is a dataset on disk as the compiler sees it: a summary and a sequence of items.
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
#include "sources/annotations.hpp"
#include "sources/container.hpp"
#include "sources/inventory.hpp"
#include "sources/source_fields.hpp"
#include "store/advice.hpp"

namespace dlcache {

/// The values of `--format` for plain folders of images. The others are the names of the layouts.
inline constexpr const char* kClassesFormat = "classes";
inline constexpr const char* kSplitsFormat = "splits";
inline constexpr const char* kImagesFormat = "images";

/// The value of `--format` that `--depth` and `--targets` imply.
inline constexpr const char* kPairsFormat = "pairs";

/// The values of `--format` for sources of records.
inline constexpr const char* kWebDatasetFormat = "webdataset";
inline constexpr const char* kParquetFormat = "parquet";
inline constexpr const char* kVideoFormat = "video";

/// Returns every value of `--format`.
std::vector<std::string> source_formats();
/// Throws std::invalid_argument, calling the option `what`, unless the format is one of those.
void check_format(const std::string& format, std::string_view what);

/// How class names are sorted before they are numbered. With `numeric`, "2" comes before "10".
enum class ClassOrder : std::uint8_t { text, numeric };

/// What a table's labels are: one class, any number of classes, real values, or absent.
enum class LabelType : std::uint8_t { single, multi, real, none };

template <>
struct Names<ClassOrder> {
  static constexpr std::array kAll = {"text", "numeric"};
};

template <>
struct Names<LabelType> {
  static constexpr std::array kAll = {"class", "multi", "real", "none"};
};

/// This value of `mask_colors` asks to number the colours found in the masks, without a table.
inline constexpr std::string_view kAutoColors = "auto";

/// The options that say how to read a source. Any that is unset is inferred from its files.
struct SourceOptions {
  std::optional<std::string> format;
  ClassOrder class_order = ClassOrder::text;
  /// Each of these four is a folder or a `FilePattern`.
  std::optional<Path> images;
  std::optional<Path> masks;
  std::optional<Path> depth;
  std::optional<Path> targets;
  /// This is the label file, or the folder of label files.
  std::optional<Path> labels;
  /// This is the folder of lists such as `train.txt`, or a pattern whose `{}` marks their split.
  std::optional<Path> splits;
  /// This is a table of the colours in masks, or `kAutoColors`.
  std::optional<Path> mask_colors;
  /// A mask's grey levels from this one up become 1, and the others 0.
  std::optional<int> mask_threshold;
  /// These name columns of a table. `label_column` may list several, separated by commas.
  std::optional<std::string> path_column;
  std::optional<std::string> label_column;
  std::optional<std::string> split_column;
  /// This separates the labels within one cell.
  std::optional<std::string> label_separator;
  std::optional<LabelType> label_type;
  /// These name columns of Parquet files, as `label_column` does too.
  std::optional<std::string> image_column;
  std::optional<std::string> mask_column;
  std::optional<BoxFormat> box_format;
  /// At most one of these two is set. They choose a video's frames.
  std::optional<double> fps;
  std::optional<int> frame_step;

  /// These two are not recorded. The sockets lead to the Python object that is the source, if it is
  /// one, and `jobs` threads may read records at once.
  std::vector<int> sockets;
  int jobs = 1;
};

/// Visits the options that only sources of records take, by their names in `dlcache.build`.
template <typename Options, typename Visit>
void walk_record_options(Options& options, Visit&& visit) {
  visit("image_column", options.image_column);
  visit("mask_column", options.mask_column);
  visit("box_format", options.box_format);
  visit("fps", options.fps);
  visit("frame_step", options.frame_step);
}

/// Returns whether the source is an object of a Python program, whose path is only a name.
inline bool is_python_object(const SourceOptions& options) {
  return options.format == kPythonFormat || options.format == kTrainerFormat;
}

/// An option whose value is a path, by its name in `dlcache.build`.
struct PathOption {
  const char* name;
  std::optional<Path> SourceOptions::* member;
};

inline constexpr std::array kPathOptions = {
    PathOption{"images", &SourceOptions::images},
    PathOption{"masks", &SourceOptions::masks},
    PathOption{"depth", &SourceOptions::depth},
    PathOption{"targets", &SourceOptions::targets},
    PathOption{"labels", &SourceOptions::labels},
    PathOption{"splits", &SourceOptions::splits},
    PathOption{"mask_colors", &SourceOptions::mask_colors},
};

/// One sample of a source, before anything of it is decoded.
struct SourceItem {
  /// These name its image and its mask in `container`. `mask_file` is empty if there is no mask.
  /// They are not Paths, which take several times the memory.
  std::string file;
  std::string mask_file;
  /// Unless the item has a problem, these name a file for each of `SourceFields::paired`.
  std::vector<std::string> paired_files;
  const Container* container = &local_files();
  /// This is the sample's key in the cache.
  std::string key;
  std::vector<std::string> splits;
  /// If the item is known to be unusable, these say why, and which options would avoid that.
  std::string problem;
  std::vector<Remedy> remedies;

  /// These three are -1 if absent. `video` is the index of the sequence that the frame belongs to.
  std::int64_t label = -1;
  std::int64_t image_id = -1;
  std::int64_t video = -1;
  /// This is the image's size according to its labels, or zeros.
  FrameSize declared_size;
  /// Returns the instances, given the size of the frame that was labelled. Any thread may call it,
  /// and it throws Error for a bad label. It is unset for an image without instances.
  std::function<Annotations(FrameSize)> annotations;
  /// These are the bytes of each field that the source declared with `SourceFields::add`.
  std::vector<std::string> values;

  /// If this is set, the item is its record number `record`, which has all its values. `values` may
  /// then hold a digest of what the record's stamp does not cover.
  const RecordReader* records = nullptr;
  std::int64_t record = 0;

  [[nodiscard]] SourceFile image() const { return {container, file}; }
  [[nodiscard]] SourceFile mask() const { return {container, mask_file}; }
  [[nodiscard]] SourceFile paired(std::size_t number) const {
    return {container, paired_files[number]};
  }
};

/// How a source's items are best read. `once` means that going back may be impossible.
enum class Access : std::uint8_t { random, sequential, once };

template <>
struct Names<Access> {
  static constexpr std::array kAll = {"random", "sequential", "once"};
};

/// This is the number of items in a source whose length shows only as it is read. Its `for_each`
/// ends only after one of its records has been found to lie past the end.
inline constexpr std::int64_t kUncounted = -1;

/// What is known about a source as a whole.
struct SourceSummary {
  std::string format = kClassesFormat;
  /// These are the given options plus the recognised ones. They read the source the same way again.
  SourceOptions options;
  /// This describes the recognised layout to the user, as in "class folders".
  std::string description;
  /// These few folders hold the images. They are shown to the user.
  std::vector<std::string> image_folders;
  SourceFields fields;
  /// These lists, such as "keypoint_names", go into the cache's metadata unless they are empty.
  std::map<std::string, std::vector<std::string>> name_lists;
  std::map<std::string, std::vector<std::int64_t>> number_lists;
  std::int64_t items = 0;
  Access access = Access::random;
  /// The names of the classes and of the splits are UTF-8.
  std::vector<std::string> classes;
  std::vector<std::string> splits;
  /// These tell the user of anything unexpected, such as files that were left out.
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

  /// Visits the items in the byte order of their keys, but video frames in their sequences' order.
  virtual void for_each(const std::function<void(SourceItem)>& visit) const = 0;

 private:
  SourceSummary summary_;
};

/// Makes the options' paths absolute. A relative one starts at the working folder if it exists
/// there, and otherwise at the source's folder.
SourceOptions with_absolute_paths(SourceOptions options, const Path& source);

/// Throws Error if the source holds no images, and Refusal if no one reading explains its files.
std::unique_ptr<Source> open_source(const Path& path, const SourceOptions& options,
                                    const Heartbeat& heartbeat);

}  // namespace dlcache
