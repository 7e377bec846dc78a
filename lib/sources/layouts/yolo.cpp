// A data.yaml that names the images, and a text file of labels for each.
#include <set>
#include <utility>

#include "sources/image_walk.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/layouts/yolo_rows.hpp"
#include "sources/paths.hpp"
#include "sources/settings.hpp"
#include "sources/skipping.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::array kSplitKeys = {"train", "val", "valid", "validation", "test"};
constexpr std::int64_t kMostClasses = 1'000'000;
constexpr std::size_t kMostEntries = 1000;

std::vector<std::string> read_classes(const Settings& settings) {
  std::vector<std::string> names = settings.names("names");
  const std::vector<std::int64_t> count = settings.integers("nc");
  if (count.size() > 1 || (count.size() == 1 && (count[0] < 1 || count[0] > kMostClasses))) {
    settings.refuse("nc", fmt::format("must be a number from 1 to {}", kMostClasses));
  }
  if (names.empty() && count.empty()) {
    settings.refuse("names", "is missing. It lists the classes");
  }
  if (names.empty()) {
    while (std::ssize(names) < count[0]) {
      names.push_back(fmt::format("class_{}", names.size()));
    }
  } else if (!count.empty() && count[0] != std::ssize(names)) {
    settings.refuse("nc", fmt::format("is {}, but `names` has {}", count[0], names.size()));
  }
  return names;
}

void read_keypoints(const Settings& settings, YoloRules& rules, SourceSummary& summary) {
  const std::vector<std::int64_t> shape = settings.integers("kpt_shape");
  std::vector<std::int64_t> twins = settings.integers("flip_idx");
  if (shape.empty() && twins.empty()) {
    return;
  }
  if (shape.size() != 2 || shape[0] < 1 || std::cmp_greater(shape[0], kMostKeypoints) ||
      (shape[1] != 2 && shape[1] != 3)) {
    settings.refuse("kpt_shape",
                    fmt::format("must be [K, 2] or [K, 3], for 1 to {} keypoints", kMostKeypoints));
  }
  rules.keypoints = static_cast<std::size_t>(shape[0]);
  rules.keypoint_size = static_cast<std::size_t>(shape[1]);
  for (std::int64_t index = 0; const std::int64_t twin : twins) {
    if (twins.size() != rules.keypoints || twin < 0 || twin >= shape[0] ||
        twins[static_cast<std::size_t>(twin)] != index++) {
      settings.refuse("flip_idx", fmt::format("must give each of the {} keypoints its mirror twin, "
                                              "whose twin it is in turn",
                                              shape[0]));
    }
  }
  const std::vector<std::string> names = settings.shared_names("kpt_names");
  if (!names.empty() && names.size() != rules.keypoints) {
    settings.refuse("kpt_names",
                    fmt::format("has {} names for {} keypoints", names.size(), shape[0]));
  }
  summary.kinds.keypoints = shape[0];
  summary.name_lists["keypoint_names"] = names;
  summary.number_lists["flip_index"] = twins.empty() ? mirror_twins(names) : twins;
}

/// Roboflow writes "../train/images" for what lies beside the YAML file.
Path resolve(const Path& root, const std::string& entry) {
  const Path written = written_path(entry);
  const Path path = file_in(root, written).lexically_normal();
  return !may_exist(path) && written.native().starts_with("../")
             ? file_in(root, written.native().substr(3)).lexically_normal()
             : path;
}

/// `path` is often another machine's, or relative to a folder that only Ultralytics knows.
Path find_root(const Settings& settings, std::vector<std::string>& notices) {
  Path beside = folder_of(settings.path());
  const Path given = written_path(settings.text("path"));
  const auto* key = std::ranges::find_if(
      kSplitKeys, [&](const char* name) { return !settings.texts(name).empty(); });
  if (key == kSplitKeys.end()) {
    settings.refuse("train", "is missing. It names the folder of training images");
  }
  if (given.empty()) {
    return beside;
  }
  const std::string first = settings.texts(*key)[0];
  for (const Path& root : {beside / given, std::filesystem::absolute(given)}) {
    if (is_folder(root) && may_exist(resolve(root, first))) {
      return root.lexically_normal();
    }
  }
  if (!may_exist(resolve(beside, first))) {
    return (beside / given).lexically_normal();
  }
  notices.push_back(fmt::format("the images are not under `path`, {}, so those beside {} are read",
                                excerpt(given.native()),
                                quote(settings.path().filename().native())));
  return beside;
}

void add_list(const Path& list, const std::string& split, Listing& listing) {
  for_each_line(read_text(list, kLargestListFile), [&](std::string_view line, std::int64_t number) {
    const Path entry = written_path(line);
    Path file = file_in(folder_of(list), entry);
    if (!entry.native().starts_with("./") && !may_exist(file)) {
      for (const Path& other : {file_in(listing.root, entry), std::filesystem::absolute(entry)}) {
        if (may_exist(other)) {
          file = other;
          break;
        }
      }
    }
    SourceItem& item = listing.add(file.lexically_normal(), split);
    if (!may_exist(file)) {
      item.problem =
          at_line(list, number, fmt::format("there is no such file{}", encoding_hint(entry)));
    }
  });
}

void add_split(const Settings& settings, const std::string& key, const Tick& tick,
               Listing& listing) {
  const std::string split = usual_split(key).value_or(key);
  const std::vector<std::string> entries = settings.texts(key);
  if (entries.size() > kMostEntries) {
    settings.refuse(key, fmt::format("has more than {} entries. Use a list file", kMostEntries));
  }
  for (const std::string& entry : entries) {
    const Path path = resolve(listing.root, entry);
    const std::size_t before = listing.items.size();
    if (is_folder(path)) {
      walk_images(path, [&](WalkEntry found) {
        tick();
        if (!found.is_readable_folder()) {
          listing.add(path / found.key, split).problem = std::move(found.problem);
        }
      });
    } else if (may_exist(path)) {
      add_list(path, split, listing);
    }
    if (listing.items.size() == before) {
      const std::string problem =
          fmt::format("names {}, which {}", quote(path.native()),
                      may_exist(path) ? "has no images"
                                      : fmt::format("does not exist{}", encoding_hint(entry)));
      if (split != "test") {  // Exports often name a test set that they lack.
        settings.refuse(key, problem);
      }
      listing.summary().notices.push_back("`test` " + problem);
    }
  }
}

Path label_file(std::string image) {
  constexpr std::string_view kImages = "/images/";
  if (const std::size_t at = image.rfind(kImages); at != std::string::npos) {
    image.replace(at, kImages.size(), "/labels/");
  }
  const Path file = Path(image).replace_extension(".txt");
  return file_in(file.parent_path(), file.filename());
}

/// A bad file is reported when its image is compiled.
bool has_polygons(const Path& file, const YoloRules& rules) {
  try {
    return std::ranges::any_of(read_yolo_rows(file, rules, {1, 1}).instances,
                               [](const Instance& instance) { return !instance.rings.empty(); });
  } catch (const Error& error) {
    check_storage(error);
    return false;
  }
}

/// A label file under a slightly wrong name would silently make its image a background.
void notice_unused(const std::set<Path>& folders, const std::set<std::string>& used,
                   Listing& listing) {
  std::vector<Path> unused;
  for (const Path& folder : folders) {
    for (const Path& file : files_in(folder, {".txt"})) {
      if (!used.contains(file) && file.filename() != "classes.txt") {
        unused.push_back(file);
      }
    }
  }
  listing.notice_paths("passed over", unused, "label file(s) without a listed image");
}

void attach_labels(const YoloRules& rules, const Tick& tick, Listing& listing) {
  std::set<Path> folders;
  std::set<std::string> used;
  std::vector<Path> unlabelled;
  bool& polygons = listing.summary().kinds.polygons;
  for (SourceItem& item : listing.items) {
    tick();
    if (!item.problem.empty()) {
      continue;
    }
    const Path file = label_file(item.file);
    folders.insert(file.parent_path());
    if (!may_exist(file)) {
      unlabelled.emplace_back(item.file);
      continue;
    }
    used.insert(file);
    polygons = polygons || (rules.keypoints == 0 && has_polygons(file, rules));
    item.annotations = [name = file.native(), rules](FrameSize size) {
      return read_yolo_rows(name, rules, size);
    };
  }
  if (used.empty() && !unlabelled.empty()) {
    fail("found no label files. Those of {} were looked for at {}", quote(unlabelled[0].native()),
         quote(label_file(unlabelled[0]).native()));
  }
  listing.notice_paths("took", unlabelled, "image(s) without a label file for backgrounds");
  notice_unused(folders, used, listing);
}

}  // namespace

std::vector<Path> find_yolo(const Request& request) {
  const Path& path = request.path;
  if (!is_folder(path)) {
    return is_yaml(path) ? std::vector{path} : std::vector<Path>();
  }
  std::vector<Path> files = files_in(path, {".yaml", ".yml"});
  std::erase_if(files, [](const Path& file) {
    const std::string text = "\n" + read_start(file);
    const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
    return file.stem() != "data" && !(has("\ntrain:") && (has("\nnames:") || has("\nnc:")));
  });
  return files;
}

void read_yolo(const Request& request, Listing& listing) {
  const Settings settings(choose_file(request.found, "data.yaml"));
  SourceSummary& summary = listing.summary();
  summary.description = "YOLO labels, from " + quote(settings.path().filename().native());
  summary.classes = read_classes(settings);
  summary.kinds.instances = true;
  YoloRules rules{std::ssize(summary.classes)};
  read_keypoints(settings, rules, summary);
  listing.root = find_root(settings, summary.notices);
  std::set<std::string> splits;
  for (const char* key : kSplitKeys) {
    if (settings.has(key) && !splits.insert(usual_split(key).value_or(key)).second) {
      settings.refuse(key, "names the validation images a second time. Keep only `val`");
    }
    add_split(settings, key, request.tick, listing);
  }
  listing.merge_splits();
  attach_labels(rules, request.tick, listing);
}

}  // namespace dlcache
