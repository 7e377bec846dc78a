#include "sources/container_choice.hpp"

#include <unordered_map>

#include "sources/archives/mounts.hpp"
#include "sources/image_walk.hpp"
#include "sources/layout_table.hpp"
#include "sources/paths.hpp"
#include "sources/records/python_source.hpp"
#include "sources/records/shard_pattern.hpp"
#include "sources/records/webdataset.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kTableExtensions = {".parquet", ".arrow"};
constexpr std::array kVideoExtensions = {".mp4",  ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg",
                                         ".mpeg", ".wmv", ".flv", ".ogv", ".3gp",  ".mts", ".y4m"};

/// The files of a source that hold many samples each.
struct PackedFiles {
  std::vector<Path> archives;
  std::vector<Path> tables;
  std::vector<Path> videos;

  /// Returns false for a file of none of the kinds.
  bool add(const std::string& file) {
    const std::size_t before = size();
    const std::string extension = lower_case(file.substr(std::min(file.rfind('.'), file.size())));
    if (archive_stem(file)) {
      archives.emplace_back(file);
    } else if (is_among(kTableExtensions, extension)) {
      tables.emplace_back(file);
    } else if (is_among(kVideoExtensions, extension)) {
      videos.emplace_back(file);
    }
    return size() > before;
  }

  [[nodiscard]] std::size_t size() const { return archives.size() + tables.size() + videos.size(); }
};

PackedFiles packed_files_in(const Folder& top) {
  PackedFiles files;
  top.for_each([&](const Folder& folder) {
    for (const std::string& name : folder.others) {
      if (!name.ends_with(".txt") && !name.ends_with(".xml") && !name.ends_with(".json")) {
        files.add(folder.path / name);
      }
    }
    // A walk takes a dangling link for a folder that cannot be listed.
    for (const Folder& inner : folder.folders) {
      if (!inner.problem.empty()) {
        files.add(inner.path);
      }
    }
  });
  for (std::vector<Path>* list : {&files.archives, &files.tables, &files.videos}) {
    std::ranges::sort(*list);
  }
  return files;
}

std::string remark_on(std::size_t passed_over) {
  return passed_over == 0
             ? ""
             : fmt::format(", ignoring {}", counted(passed_over, "archive, Parquet or video file"));
}

/// Counts the files of many samples within an archive that are not read.
std::size_t count_passed_over(const ListedArchive& listed) {
  PackedFiles inner;
  for (const ArchiveEntry& entry : listed.entries) {
    inner.add(entry.name);
  }
  return inner.size() - (holds_archives(listed) ? inner.archives.size() : 0);
}

/// How an archive's images lie among its other files.
struct ShardEvidence {
  std::int64_t images = 0;
  std::int64_t accompanied = 0;
  bool is_flat = true;

  explicit ShardEvidence(const ListedArchive& listed) {
    std::unordered_map<std::string_view, int> members;
    for (const ArchiveEntry& entry : listed.entries) {
      ++members[sample_key_of(entry)];
    }
    std::optional<std::string_view> folder;
    for (const ArchiveEntry& entry : listed.entries) {
      if (!sample_key_of(entry).empty() && has_image_extension(entry.name)) {
        ++images;
        accompanied += members[sample_key_of(entry)] > 1 ? 1 : 0;
        is_flat &= folder.value_or(folder_part(entry.name)) == folder_part(entry.name);
        folder = folder_part(entry.name);
      }
    }
  }
};

class ContainerChooser {
 public:
  ContainerChooser(Path path, const SourceOptions& options, Inventory& inventory,
                   const Heartbeat& heartbeat)
      : path_(std::move(path)),
        options_(&options),
        inventory_(&inventory),
        heartbeat_(&heartbeat) {}

  OpenedContainer open() {
    if (is_shard_pattern(path_)) {
      return open_pattern();
    }
    std::error_code error;
    if (std::filesystem::is_directory(path_, error)) {
      return open_folder();
    }
    if (!error) {
      folder_ = path_.parent_path();
      if (!files_.add(path_) && is_record_format()) {
        files_ = {{path_}, {path_}, {path_}};
      }
    }
    if (files_.size() > 0) {
      return open_files();
    }
    return {nullptr, through_archive(path_, *heartbeat_)};
  }

 private:
  [[nodiscard]] bool asks_for(std::string_view format) const { return options_->format == format; }

  [[nodiscard]] bool is_record_format() const {
    return asks_for(kWebDatasetFormat) || asks_for(kParquetFormat) || asks_for(kVideoFormat);
  }

  OpenedContainer open_pattern() {
    is_pattern_ = true;
    folder_ = folder_of_pattern(path_);
    for (const Path& file : expand_shard_pattern(path_)) {
      if (!files_.add(file)) {
        fail(
            "a pattern in SOURCE must match only archives, Parquet files or videos, but it matches "
            "{}",
            quote(file.native()));
      }
    }
    return open_files();
  }

  OpenedContainer open_folder() {
    if (options_->images && !is_record_format() && may_exist(*options_->images)) {
      return {nullptr, path_};
    }
    folder_ = path_;
    const Folder& contents = inventory_->folder(path_);
    files_ = packed_files_in(contents);
    // One scene is a dataset, but one or two small pictures only illustrate one.
    bool has_scene = false;
    contents.for_each([&](const Folder& folder) {
      has_scene |= folder.total_images <= kMaxLooseImages &&
                   std::ranges::any_of(folder.images, [](const Path& name) {
                     return extension_of(name).starts_with(".tif");
                   });
    });
    const bool is_loose =
        files_.size() == 0 ||
        contents.total_images > (asks_for(kImagesFormat) || has_scene ? 0 : kMaxLooseImages) ||
        (files_.archives.empty() && !asks_for("frames") &&
         (options_->format || has_layout(path_, *inventory_, true)));
    if (is_loose && !is_record_format()) {
      return {nullptr, path_, remark_on(files_.size())};
    }
    const std::int64_t loose_images = contents.total_images;
    contents.for_each([](const Folder& folder) {
      if (!folder.problem.empty()) {
        fail("cannot read {}: {}", quote(folder.path.native()), folder.problem);
      }
    });
    OpenedContainer opened = open_files();
    if (opened.records && loose_images > 0) {
      opened.records->summary().description +=
          fmt::format(", ignoring {}", counted(loose_images, "separate image file"));
    }
    return opened;
  }

  OpenedContainer open_files() {
    if (asks_for(kParquetFormat) || asks_for(kVideoFormat)) {
      return open_with_python(asks_for(kParquetFormat) ? kParquetFormat : kVideoFormat);
    }
    if (!files_.archives.empty()) {
      return open_archives();
    }
    if (asks_for(kWebDatasetFormat)) {
      fail("--format webdataset needs tar files, but there are none in {}", quote(path_.native()));
    }
    if (!files_.tables.empty() && !files_.videos.empty() && !options_->format) {
      fail_with({{"To read the Parquet files", {{"format", kParquetFormat}}},
                 {"To read the videos", {{"format", kVideoFormat}}}},
                "{} contains both Parquet files and videos", quote(path_.native()));
    }
    if (options_->format && (!asks_for("frames") || files_.videos.empty())) {
      return {nullptr, path_};
    }
    return open_with_python(files_.videos.empty() ? kParquetFormat : kVideoFormat);
  }

  OpenedContainer open_with_python(const char* format) {
    SourceOptions options = *options_;
    options.format = format;
    check_options(format, options);
    const std::vector<Path>& files =
        options.format == kParquetFormat ? files_.tables : files_.videos;
    if (files.empty()) {
      fail("found no files for --format {} in {}", format, quote(path_.native()));
    }
    return {open_python_source(path_, folder_, files, options, *heartbeat_), path_};
  }

  OpenedContainer open_archives() {
    // A zip beside tars is no shard, and so no evidence of them.
    const auto zips = std::ranges::stable_partition(
        files_.archives, [](const Path& file) { return extension_of(file) != ".zip"; });
    const std::size_t tars = files_.archives.size() - zips.size();
    const ListedArchive first = ListedArchive::of(files_.archives[0], *heartbeat_);
    const ShardEvidence evidence(first);
    if (asks_for(kWebDatasetFormat) || (!options_->format && is_webdataset(first, evidence))) {
      check_options(kWebDatasetFormat, *options_);
      files_.archives.resize(tars > 0 ? tars : zips.size());
      auto shards = describe_shards(folder_, files_.archives, folder_ == path_);
      return {open_webdataset(std::move(shards), first, *options_, *heartbeat_), path_};
    }
    if (is_pattern_) {
      fail_with(
          {{"If the archives really are shards", {{"format", kWebDatasetFormat}}},
           {"To read all the archives in that folder as ordinary folders", {{"source", folder_}}}},
          "a pattern of archives is read as WebDataset shards, but {} does not look like a shard",
          quote(files_.archives[0].native()));
    }
    if (folder_ != path_) {
      return {nullptr, mount_whole(first, *heartbeat_), remark_on(count_passed_over(first))};
    }
    if (!options_->format && files_.archives.size() > 1 && evidence.images > 0 &&
        evidence.is_flat && evidence.accompanied == 0 && are_numbered(files_.archives) &&
        has_images_on_top(first)) {
      fail_with({{"If each archive is a class", {{"format", kClassesFormat}}},
                 {"If they are shards without labels", {{"format", kWebDatasetFormat}}}},
                "the archives in {} are numbered and contain only images, so they could be either "
                "classes or WebDataset shards",
                quote(path_.native()));
    }
    mount_beside(first, *heartbeat_);
    std::size_t passed_over =
        count_passed_over(first) + files_.tables.size() + files_.videos.size();
    for (const Path& other : std::span(files_.archives).subspan(1)) {
      const ListedArchive listed = ListedArchive::of(other, *heartbeat_);
      mount_beside(listed, *heartbeat_);
      passed_over += count_passed_over(listed);
    }
    *inventory_ = Inventory(*heartbeat_);
    return {nullptr, path_, remark_on(passed_over)};
  }

  /// The same files may well be a layout, such as images with YOLO's text files beside them.
  [[nodiscard]] bool is_webdataset(const ListedArchive& first,
                                   const ShardEvidence& evidence) const {
    if (has_class_members(first) || (evidence.images > 0 && find_timm_info(folder_))) {
      return true;
    }
    const bool is_a_piece = is_pattern_ || are_numbered(files_.archives);
    const bool has_samples = 2 * evidence.accompanied > evidence.images;
    if (has_samples ? !evidence.is_flat && !is_a_piece : !evidence.is_flat || !is_pattern_) {
      return false;
    }
    Inventory inventory(*heartbeat_);
    const bool is_layout = has_layout(mount_whole(first, *heartbeat_), inventory, !is_a_piece);
    unmount_all();
    return !is_layout;
  }

  [[nodiscard]] bool has_layout(const Path& folder, Inventory& inventory, bool with_masks) const {
    const Request request{folder, {}, {}, *heartbeat_, &inventory};
    return std::ranges::any_of(layouts(), [&](const Layout& layout) {
      return (with_masks || layout.name != std::string_view("masks")) &&
             !layout.find(request).empty();
    });
  }

  Path path_;
  const SourceOptions* options_;
  Inventory* inventory_;
  const Heartbeat* heartbeat_;
  /// This holds the files. It is `path_` itself if that is a folder.
  Path folder_;
  PackedFiles files_;
  bool is_pattern_ = false;
};

}  // namespace

OpenedContainer open_container(const Path& path, const SourceOptions& options, Inventory& inventory,
                               const Heartbeat& heartbeat) {
  return ContainerChooser(path, options, inventory, heartbeat).open();
}

bool may_be_source(const Path& path) {
  Path start;
  return may_exist(path) || is_shard_pattern(path) ||
         std::ranges::any_of(path, [&](const Path& part) { return is_archive(start /= part); });
}

}  // namespace dlcache
