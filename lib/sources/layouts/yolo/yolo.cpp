// YOLO: a text file of labels for each image. A data.yaml or an obj.data may name the images.
// Without one, they are the images that the label files are called after.
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "sources/file_pattern.hpp"
#include "sources/layouts/label_folders.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/layouts/yolo/yolo_names.hpp"
#include "sources/layouts/yolo/yolo_pairs.hpp"
#include "sources/layouts/yolo/yolo_splits.hpp"
#include "sources/paths.hpp"
#include "sources/settings.hpp"
#include "sources/skipping.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

using Match = YoloConfig::Match;

/// Where Ultralytics looks.
Path usual_label_file(std::string image) {
  constexpr std::string_view kImages = "/images/";
  if (const std::size_t at = image.rfind(kImages); at != std::string::npos) {
    image.replace(at, kImages.size(), "/labels/");
  }
  const Path file = Path(image).replace_extension(".txt");
  return file_in(file.parent_path(), file.filename());
}

/// A trainer's copy of an image's pixels.
bool is_cached_image(const Path& file) {
  const std::string header = read_start(file, 128);
  return header.find("|u1") != std::string::npos && header.find(", 3)") != std::string::npos;
}

bool is_list_of_images(const Path& file) {
  const std::string text = read_start(file, 4096);
  std::string_view rest = trimmed(text);
  const std::string_view line = trimmed(take_line(rest));
  return without_image_extension(line) != line;
}

/// Whether each class in the YAML file has a folder of images, as in a dataset for classification.
bool names_class_folders(const Path& file, const Request& request) try {
  std::set<std::string> folders;
  request.contents().for_each([&](const Folder& folder) {
    if (!folder.images.empty()) {
      folders.insert(folder.name);
    }
  });
  const std::vector<std::string> names = read_class_names(file);
  return names.size() > 1 && std::ranges::all_of(names, [&](const std::string& name) {
           return folders.contains(name);
         });
} catch (const Error& error) {
  check_storage(error);
  return false;
}

class YoloReader {
 public:
  YoloReader(const Request& request, Listing& listing)
      : request_(&request), listing_(&listing), summary_(&listing.summary()) {
    const std::optional<Path>& labels = request.options.labels;
    if (labels ? !is_folder(*labels) : !is_folder(request.path)) {
      given_ = labels.value_or(request.path);
    }
  }

  void read() {
    const SourceOptions& options = request_->options;
    if (!given_.empty() && (is_names_file(given_) || extension_of(given_) == ".txt")) {
      names_ = given_;
    } else {
      configs_ = given_.empty() ? find_yolo_configs(*request_) : std::vector{given_};
    }
    std::optional<YoloConfig> config;
    if (!options.images && (!options.labels || !given_.empty())) {
      config = choose_yolo_config(configs_, *request_);
    }
    if (config && config->match != Match::none && !names_a_neighbour(*config)) {
      read_described(*config);
    } else {
      read_folders(config);
    }
    attach_labels();
    if (is_folder(request_->path)) {
      explain_side_files();
    }
  }

 private:
  /// Whether the file's paths all lead out of a folder that has labelled images of its own.
  [[nodiscard]] bool names_a_neighbour(const YoloConfig& config) const {
    const auto is_own = [&](const YoloEntry& entry) {
      return is_inside(entry.place, request_->path);
    };
    return given_.empty() && std::ranges::none_of(config.entries, is_own) &&
           request_->contents().total_images > 0 && !find_yolo_folders(*request_).empty();
  }

  void drop_masks() {
    std::vector<std::string_view> files;
    std::ranges::transform(listing_->items, std::back_inserter(files), &SourceItem::file);
    const auto masks = masks_among(files, listing_->root);
    std::erase_if(listing_->items,
                  [&](const SourceItem& item) { return masks.contains(item.file); });
  }

  void read_described(const YoloConfig& config) {
    const Path dataset = request_->dataset();
    const bool inside = is_folder(request_->path) && is_inside(config.root, dataset);
    const Path scope = inside ? dataset : config.root;
    listing_->root = folder_of(config.file) == dataset ? config.root : scope;
    summary_->notices = config.notices;
    summary_->description = "YOLO labels, from " + quote(config.file.filename().native());
    names_ = config.names;
    described_ = true;
    add_yolo_images(config, *request_, *listing_);
    drop_masks();
    bool any_inside = false;
    for (const SourceItem& item : listing_->items) {
      request_->heartbeat();
      any_inside = any_inside || is_inside(item.file, scope);
      if (const Path file = usual_label_file(item.file); item.problem.empty() && may_exist(file)) {
        labels_[item.file] = file;
      }
    }
    try {
      if (any_inside) {
        const auto pairs = pair_yolo_files(*request_, request_->inventory->folder(scope), scope);
        add_from(pairs, config, scope);
        share_with_copies(pairs, listing_->items, labels_);
      }
    } catch (const Refusal&) {
      if (labels_.empty()) {  // Otherwise the doubt is about files that the YAML does not name.
        throw;
      }
    }
  }

  /// Takes the labels that are not where Ultralytics looks, and the splits that the file omits.
  void add_from(const std::vector<YoloPair>& pairs, const YoloConfig& config, const Path& scope) {
    // "val/val/images" has the form of "train/train/images".
    const auto form_of = [&](const Path& folder) {
      Path form;
      for (const Path& part : folder.lexically_relative(scope)) {
        form /= with_split_marked(part, "*");
      }
      return form.native();
    };
    std::unordered_set<std::string> listed;
    std::set<Path> folders;
    std::set<std::string> splits;
    for (const SourceItem& item : listing_->items) {
      listed.insert(item.file);
      folders.insert(folder_of(item.file));
      splits.insert(item.splits.begin(), item.splits.end());
    }
    std::set<std::string> forms;
    std::ranges::transform(folders, std::inserter(forms, forms.end()), form_of);
    std::vector<Path> added;
    std::vector<Path> omitted;
    for (const auto& [image, labels] : pairs) {
      request_->heartbeat();
      if (!listed.contains(image)) {
        if (folders.contains(folder_of(image))) {
          continue;  // A list has chosen among this folder's images.
        }
        const std::string split = split_of_folder(folder_of(image), config.root);
        const bool wanted =
            given_.empty() || std::ranges::count(config.entries, split, &YoloEntry::split) > 0;
        if (split.empty() || splits.contains(split) || !wanted ||
            !forms.contains(form_of(folder_of(image)))) {
          omitted.emplace_back(image);
          continue;
        }
        listing_->add(added.emplace_back(image), split);
      }
      if (!labels.empty()) {
        labels_.try_emplace(image, labels);
      }
    }
    const std::string name = quote(config.file.filename().native());
    listing_->notice_paths("added", added, "image",
                           fmt::format("from splits that {} does not list", name));
    listing_->notice_paths("skipped", omitted, "image",
                           fmt::format("in labelled folders that {} does not list", name));
  }

  void read_folders(const std::optional<YoloConfig>& config) {
    const Path dataset = request_->dataset();
    const std::optional<Path>& images = request_->options.images;
    listing_->root = images ? FilePattern(*images).folder() : dataset;
    const SampleSplits splits(*request_);
    for (const auto& [image, labels] :
         pair_yolo_files(*request_, request_->label_tree(), dataset)) {
      listing_->add(image, splits.of(image, labels));
      if (!labels.empty()) {
        labels_[image] = labels;
      }
    }
    if (config && !config->entries.empty()) {
      if (labels_.empty()) {
        add_yolo_images(*config, *request_, *listing_);  // It says what is missing.
      }
      summary_->notices.push_back(fmt::format(
          "no images were found at the paths in {}, so the splits are taken from the folder names",
          quote(config->file.filename().native())));
    }
    if (labels_.empty()) {
      fail(
          "found no images in {} whose names match the text files in {}. Pass the two folders with "
          "--images and --labels",
          quote(listing_->root.native()), quote(request_->label_tree().path.native()));
    }
    finish_labelled_folders(*request_, *listing_);
    summary_->description = "YOLO labels";
  }

  void find_names(const std::set<Path>& label_folders) {
    std::vector<Path> files = find_names_files(*request_);
    for (const Path& file : configs_) {
      // The files that trainers ship describe other datasets.
      if (!is_darknet_config(file) &&
          (!Settings(file).has("download") || folder_of(file) == request_->dataset())) {
        files.push_back(file);
      }
    }
    const bool told = !given_.empty() && !is_darknet_config(given_);
    names_ = told ? given_ : choose_names_file(files, label_folders, *request_);
  }

  YoloRules read_rules(const RowCounts& scan, const std::set<Path>& folders) {
    constexpr std::size_t kBoxColumns = 5;
    YoloRules rules;
    const bool has_yaml =
        !names_.empty() && !is_names_file(names_) && extension_of(names_) != ".txt";
    if (!names_.empty()) {
      // A YAML file may give only the count of the classes, and leave their names to a list.
      const Path list = has_yaml && !has_class_names(names_)
                            ? choose_names_file(find_names_files(*request_), folders, *request_)
                            : Path();
      summary_->classes = read_class_names(list.empty() ? names_ : list);
      if (!has_yaml && summary_->classes.size() == 1 && scan.highest_class > 0) {
        summary_->classes = names_between_commas(summary_->classes[0]);
      }
      if (!described_) {
        summary_->description += ", with the class names in " + quote(names_.filename().native());
      }
    } else {
      while (std::ssize(summary_->classes) <= scan.highest_class) {
        summary_->classes.push_back(numbered_class(summary_->classes.size()));
      }
      summary_->notices.emplace_back(
          "found no classes.txt or data.yaml, so the class numbers are used as class names");
      listing_->notice_paths("found no `names` in", request_->contents().files({".yaml", ".yml"}),
                             "file");
    }
    rules.classes = std::ssize(summary_->classes);
    if (has_yaml) {
      read_keypoint_settings(names_, rules, *summary_);
    } else if (scan.columns > 0 && scan.like_triples == scan.rows) {
      rules.keypoints = std::min((scan.columns - kBoxColumns) / 3, kMaxKeypoints);
      rules.keypoint_size = 3;
      summary_->fields.add_keypoints(static_cast<std::int64_t>(rules.keypoints));
    } else if (scan.columns > 0 && 2 * scan.like_pairs > scan.rows) {
      fail(
          "the label rows could be either polygons or boxes with keypoints. Add a data.yaml that "
          "lists the classes under `names`. If the rows have keypoints, also add `kpt_shape: [{}, "
          "2]`",
          (scan.columns - kBoxColumns) / 2);
    }
    summary_->fields.add_instances();
    if (rules.keypoints == 0 && scan.long_rows > 0) {
      summary_->fields.add_polygons();
    }
    rules.short_polygons =
        rules.keypoints == 0 && scan.single_points > 0 && 2 * scan.long_rows >= scan.rows;
    return rules;
  }

  void attach_labels() {
    RowCounts scan;
    std::set<Path> folders;
    std::vector<Path> unlabelled;
    for (const SourceItem& item : listing_->items) {
      request_->heartbeat();
      if (const auto file = labels_.find(item.file); file != labels_.end()) {
        scan.add(file->second);
        folders.insert(folder_of(file->second));
        listing_->explain(file->second);
      } else if (item.problem.empty()) {
        unlabelled.emplace_back(item.file);
      }
    }
    if (labels_.empty() && unlabelled.empty() && !listing_->items.empty()) {
      throw Error(listing_->items[0].problem);
    }
    if (labels_.empty() && !unlabelled.empty()) {
      fail("found no label files. For example, the labels of {} were expected in {}",
           quote(unlabelled[0].native()), quote(usual_label_file(unlabelled[0]).native()));
    }
    if (names_.empty()) {
      find_names(folders);
    }
    const YoloRules rules = read_rules(scan, folders);
    // If no row can be read, the files are in another format, and skipping them would not help.
    if (scan.rows > 1 && scan.foreign_rows == scan.rows) {
      read_yolo_rows(scan.example, rules, {1, 1});
    }
    for (SourceItem& item : listing_->items) {
      if (const auto file = labels_.find(item.file); file != labels_.end()) {
        item.annotations = [name = file->second, rules](FrameSize size) {
          return read_yolo_rows(name, rules, size);
        };
      }
    }
    listing_->notice_paths("treated", unlabelled, "image",
                           "without a label file as background (no objects)");
    notice_unused(folders);
  }

  /// A label file under a slightly wrong name would silently make its image a background.
  void notice_unused(const std::set<Path>& folders) {
    std::vector<Path> unused;
    for (const Path& path : folders) {
      const Folder& folder = request_->inventory->folder(path);
      for (const std::string& name : folder.others) {
        if (const Path file = path / name;
            has_extension(name, ".txt") && !listing_->explains(file.native()) &&
            kind_of_text(file) != TextKind::other && kind_of_text(file) != TextKind::pixels) {
          listing_->explain(unused.emplace_back(file));
        }
      }
    }
    listing_->notice_paths("ignored", unused, "label file", "without a listed image");
  }

  void explain_side_files() {
    constexpr std::size_t kMaxLists = 64;
    for (const std::vector<Path>& files : {configs_, find_names_files(*request_)}) {
      std::ranges::for_each(files, [&](const Path& file) { listing_->explain(file); });
    }
    std::size_t lists = 0;
    const auto visit = [&](const Folder& folder) {
      const std::vector<Path> arrays = sample_files(folder, ".npy", folder.others.size());
      if (!folder.images.empty() && !arrays.empty() && is_cached_image(arrays[0])) {
        std::ranges::for_each(arrays, [&](const Path& file) { listing_->explain(file); });
      }
      // The YAML file has decided the splits, whatever other lists say.
      for (const std::string& name : folder.others) {
        if (described_ && lists < kMaxLists && has_extension(name, ".txt") &&
            !listing_->explains((folder.path / name).native()) && split_in_name(name)) {
          ++lists;
          if (is_list_of_images(folder.path / name)) {
            listing_->explain(folder.path / name);
          }
        }
      }
    };
    for_each_data_folder(request_->contents(), visit,
                         [&](const Folder& output) { listing_->explain(output.path); });
  }

  const Request* request_;
  Listing* listing_;
  SourceSummary* summary_;
  /// The file that the user gave, if any.
  Path given_;
  std::vector<Path> configs_;
  /// Whether one of those names the images.
  bool described_ = false;
  Path names_;
  /// For each image that has one, its label file.
  std::unordered_map<std::string, std::string> labels_;
};

std::vector<Path> find_yolo(const Request& request) {
  const Path& path = request.path;
  if (!is_folder(path)) {
    const bool known = is_yaml(path) || is_darknet_config(path) || extension_of(path) == ".names" ||
                       path.filename() == "classes.txt";
    return known ? std::vector{path} : std::vector<Path>();
  }
  std::vector<Path> found = find_yolo_folders(request);
  const bool has_rows = !found.empty();
  for (const Path& file : find_yolo_configs(request)) {
    // Without label files in sight, a list of names is too faint a sign.
    if (has_rows ||
        (names_splits(file) && (request.options.format || !names_class_folders(file, request)))) {
      found.push_back(file);
    }
  }
  return found;
}

void read_yolo(const Request& request, Listing& listing) { YoloReader(request, listing).read(); }

}  // namespace

Layout yolo_layout() {
  return {.find = find_yolo,
          .read = read_yolo,
          .sign = "a data.yaml, or a text file of boxes for each image",
          .if_not_found = Layout::IfNotFound::read_if_paths_are_given};
}

}  // namespace dlcache
