#include "sources/layouts/yolo/yolo_names.hpp"

#include <utility>

#include "sources/folder_names.hpp"
#include "sources/json_entries.hpp"
#include "sources/layouts/label_folders.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/layouts/yolo/yolo_pairs.hpp"
#include "sources/paths.hpp"
#include "sources/settings.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::string_view kNotes = "notes.json";

/// The entry that lists the classes. Trainers other than Ultralytics have other names for it.
std::string names_key(const Settings& settings) {
  for (const char* key : {"class_names", "classes"}) {
    if (!settings.has("names") && settings.texts(key).size() > 1) {
      return key;
    }
  }
  return "names";
}

std::vector<std::string> read_yaml_names(const Settings& settings) {
  std::vector<std::string> names = settings.names(names_key(settings));
  const std::vector<std::int64_t> count = settings.integers("nc");
  if (count.size() > 1 || (count.size() == 1 && (count[0] < 1 || count[0] > kMaxYoloClasses))) {
    settings.refuse("nc", fmt::format("must be a number from 1 to {}", kMaxYoloClasses));
  }
  if (names.empty() && count.empty()) {
    settings.refuse("names", "is missing. It must list the class names");
  }
  if (names.empty()) {
    while (std::ssize(names) < count[0]) {
      names.push_back(numbered_class(names.size()));
    }
  } else if (!count.empty() && count[0] != std::ssize(names)) {
    settings.refuse("nc", fmt::format("is {}, but `names` lists {}", count[0],
                                      counted(names.size(), "class", "classes")));
  }
  return names;
}

std::vector<std::string> read_notes(const Path& file) {
  std::vector<std::string> names;
  read_json_entries(file, [&](const std::string& list, std::int64_t number, const Json& entry) {
    if (list != "categories") {
      return;
    }
    const Json id = entry.is_object() ? entry.value("id", Json()) : Json();
    if (!id.is_number_integer() || id < 0 || id >= kMaxYoloClasses ||
        !entry.value("name", Json()).is_string()) {
      fail("{}: category {} must have a name, and an id from 0 to {}", quote(file.native()), number,
           kMaxYoloClasses - 1);
    }
    while (names.size() <= id.get<std::size_t>()) {
      names.push_back(numbered_class(names.size()));
    }
    names[id.get<std::size_t>()] = checked_name(entry["name"].get<std::string>());
  });
  return names;
}

/// "cat" for "0 cat" or "0: cat", if the index is 0. Otherwise empty.
std::string_view after_index(std::string_view line, std::size_t index) {
  constexpr std::string_view kMarks = " \t:,;=";
  const std::size_t end = line.find_first_of(kMarks);
  const std::size_t start = line.find_first_not_of(kMarks, end);
  return start != std::string_view::npos && line.substr(0, end) == std::to_string(index)
             ? line.substr(start)
             : "";
}

std::vector<std::string> read_lines(const Path& file) {
  std::vector<std::string> names;
  bool numbered = true;
  for_each_line(
      read_text(file, kMaxLabelFileBytes), [&](std::string_view line, std::int64_t number) {
        if (std::ssize(names) == kMaxYoloClasses) {
          fail_at(file, number, fmt::format("there can be at most {} classes", kMaxYoloClasses));
        }
        numbered = numbered && !after_index(line, names.size()).empty();
        try {
          names.push_back(checked_name(line));
        } catch (const Error& error) {
          fail_at(file, number, error.what());
        }
      });
  for (std::size_t i = 0; numbered && i < names.size(); ++i) {
    names[i] = std::string(after_index(names[i], i));
  }
  return names;
}

/// Whether it is not empty, nor an image's labels or a list of images under such a name.
bool may_list_classes(const Path& file) {
  constexpr std::size_t kNamesStartBytes = 1024;
  const std::string text = read_start(file, kNamesStartBytes);
  if (file.filename() == kNotes) {
    return text.find("\"categories\"") != std::string::npos;
  }
  std::string_view rest = trimmed(text);
  const std::string_view line = trimmed(take_line(rest));
  const std::string_view word = line.substr(0, line.find_first_of(" \t,"));
  return size_of_file(file) != 0 && kind_of_text(file) != TextKind::yolo &&
         without_image_extension(line) == line && without_image_extension(word) == word;
}

[[noreturn]] void fail_to_choose(const std::vector<Path>& files, const std::set<Path>& folders,
                                 const Request& request, const Path& one, const Path& other) {
  std::vector<Remedy> remedies;
  std::set<Path> offered;
  for (const Path& file : files) {
    const Path home = folder_of(file);
    if (remedies.size() == kMaxChoices) {
      break;
    }
    const auto is_below = [&](const Path& path) { return is_inside(path, home); };
    if (std::ranges::all_of(files, is_below) || std::ranges::none_of(folders, is_below)) {
      remedies.push_back({"To use the class names in " + quote(file.native()), {{"labels", file}}});
    } else if (offered.insert(home).second) {
      const bool whole = request.inventory->folder(home).total_images > 0;
      remedies.push_back(
          {"To read only " + quote(home.native()), {{whole ? "source" : "labels", home}}});
    }
  }
  fail_with(remedies, "{} and {} list different class names", quote(one.native()),
            quote(other.native()));
}

}  // namespace

bool is_names_file(const Path& file) {
  constexpr std::array kWords = {"classes", "class",    "names",     "classnames",
                                 "labels",  "labelmap", "categories"};
  constexpr std::array kBesides = {"obj", "list", "label", "predefined", "darknet", "yolo", "map"};
  const std::string extension = extension_of(file);
  if (extension != ".txt") {
    return extension == ".names" || extension == ".labels" || file.filename() == kNotes;
  }
  const std::string stem = file.stem();
  const std::vector<std::string> words = words_of(stem);
  const auto is_key = [&](const std::string& word) { return is_among(kWords, word); };
  const auto is_known = [&](const std::string& word) { return is_among(kBesides, word); };
  // "image_names.txt" and "train_labels.txt" have a line for each image.
  const auto is_about_images = [](const std::string& word) {
    return word.starts_with("file") || names_an_image_folder(word) || usual_split(word);
  };
  if (words.empty() || stem.find_first_of("0123456789") != std::string::npos) {
    return false;
  }
  return words.back() == "classes" || words == std::vector<std::string>{"label"} ||
         (std::ranges::any_of(words, is_key) && std::ranges::none_of(words, is_about_images)) ||
         (words.size() > 1 && std::ranges::all_of(words, is_known));
}

std::string numbered_class(std::size_t index) { return fmt::format("class_{}", index); }

std::vector<std::string> read_class_names(const Path& file) {
  if (file.filename() == kNotes) {
    return read_notes(file);
  }
  return is_names_file(file) || extension_of(file) == ".txt" ? read_lines(file)
                                                             : read_yaml_names(Settings(file));
}

bool has_class_names(const Path& file) {
  const Settings settings(file);
  const std::vector<std::string> names = settings.texts(names_key(settings));
  return names.size() > 1 || (names.size() == 1 && !is_names_file(names[0]));
}

std::vector<std::string> names_between_commas(std::string_view line) {
  std::vector<std::string> names;
  while (!line.empty() && std::ssize(names) < kMaxYoloClasses) {
    const std::size_t end = std::min(line.find(','), line.size());
    names.push_back(checked_name(line.substr(0, end)));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return names;
}

void read_keypoint_settings(const Path& file, YoloRules& rules, SourceSummary& summary) {
  const Settings settings(file);
  const std::vector<std::int64_t> shape = settings.integers("kpt_shape");
  std::vector<std::int64_t> twins = settings.integers("flip_idx");
  if (shape.empty() && twins.empty()) {
    return;
  }
  if (shape.size() != 2 || shape[0] < 1 || std::cmp_greater(shape[0], kMaxKeypoints) ||
      (shape[1] != 2 && shape[1] != 3)) {
    settings.refuse("kpt_shape", fmt::format("must be [K, 2] or [K, 3], where K is from 1 to {}",
                                             kMaxKeypoints));
  }
  rules.keypoints = static_cast<std::size_t>(shape[0]);
  rules.keypoint_size = static_cast<std::size_t>(shape[1]);
  for (std::int64_t index = 0; const std::int64_t twin : twins) {
    if (twins.size() != rules.keypoints || twin < 0 || twin >= shape[0] ||
        twins[static_cast<std::size_t>(twin)] != index++) {
      settings.refuse("flip_idx",
                      fmt::format("must have one index for each keypoint ({} in total). If it maps "
                                  "keypoint i to j, it must also map j to i",
                                  shape[0]));
    }
  }
  const std::vector<std::string> names = settings.shared_names("kpt_names");
  if (!names.empty() && names.size() != rules.keypoints) {
    settings.refuse("kpt_names",
                    fmt::format("has {}, but `kpt_shape` declares {}",
                                counted(names.size(), "name"), counted(shape[0], "keypoint")));
  }
  summary.fields.add_keypoints(shape[0]);
  summary.name_lists["keypoint_names"] = names;
  summary.number_lists["flip_index"] = twins.empty() ? mirror_twins(names) : twins;
}

std::vector<Path> find_names_files(const Request& request) {
  std::set<Path> files;
  const auto search = [&](const Folder& folder) {
    for (const std::string& name : folder.others) {
      // Most label files have a digit in their names, and are ruled out quickly.
      const bool may_be =
          !has_extension(name, ".txt") || name.find_first_of("0123456789") == std::string::npos;
      if (may_be && is_names_file(name) && may_list_classes(folder.path / name)) {
        files.insert(folder.path / name);
      }
    }
  };
  for_each_data_folder(request.contents(), search);
  if (!is_inside(request.label_tree().path, request.dataset())) {
    for_each_data_folder(request.label_tree(), search);
  }
  return {files.begin(), files.end()};
}

Path choose_names_file(std::vector<Path> files, const std::set<Path>& folders,
                       const Request& request) {
  const auto prefer = [&](const auto& test) {
    if (std::ranges::any_of(files, test)) {
      std::erase_if(files, std::not_fn(test));
    }
  };
  prefer([&](const Path& file) {
    const auto next = folders.lower_bound(folder_of(file));
    return next != folders.end() && is_inside(*next, folder_of(file));
  });
  // Label Studio writes both, and people correct the plain one.
  const std::set<Path> all(files.begin(), files.end());
  prefer([&](const Path& file) {
    return file.filename() != kNotes || !all.contains(folder_of(file) / "classes.txt");
  });
  Path chosen;
  std::vector<std::string> longest;
  for (const Path& file : files) {
    // labelImg adds to its list as classes turn up, so one folder's may be the start of another's.
    std::vector<std::string> names = read_class_names(file);
    if (const auto [ours, theirs] = std::ranges::mismatch(longest, names);
        ours != longest.end() && theirs != names.end()) {
      fail_to_choose(files, folders, request, chosen, file);
    }
    if (names.size() > longest.size() || (names.size() == longest.size() && is_yaml(file))) {
      longest = std::move(names);
      chosen = file;
    }
  }
  return chosen;
}

}  // namespace dlcache
