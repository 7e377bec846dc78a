#include "sources/class_plan.hpp"

#include <set>

#include "sources/escape.hpp"
#include "sources/file_pattern.hpp"
#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

using Folders = std::vector<const Folder*>;

/// What people call the one folder of a test set, so that torchvision's ImageFolder opens it.
constexpr std::array kNoClassNames = {"unknown", "unlabeled", "unlabelled", "data", "all"};

std::vector<std::string> names_of(const Folders& folders) {
  std::vector<std::string> names;
  names.reserve(folders.size());
  for (const Folder* folder : folders) {
    names.push_back(folder->name);
  }
  return names;
}

std::int64_t inner_images(const Folder& folder) {
  return folder.total_images - std::ssize(folder.images);
}

bool holds_mainly_folders(const Folder& folder) {
  return inner_images(folder) > std::ssize(folder.images);
}

/// The one folder that holds nearly all of this one's images. A folder that cannot be listed might
/// be a second.
const Folder* only_folder(const Folder& folder) {
  const Folders inner = folder.folders_with_images();
  const auto is_listed = [](const Folder& other) { return other.problem.empty(); };
  return inner.size() == 1 && holds_mainly_folders(folder) &&
                 std::ranges::all_of(folder.folders, is_listed)
             ? inner[0]
             : nullptr;
}

bool is_no_class(const std::string& name) {
  return names_an_image_folder(name) || split_in_name(name) ||
         is_among(kNoClassNames, lower_case(name));
}

/// The folder itself, or the innermost of the wrappers in it that still holds folders.
const Folder* unwrapped(const Folder* folder) {
  const Folder* inner = only_folder(*folder);
  const bool is_wrapper =
      inner != nullptr && holds_mainly_folders(*inner) && !usual_split(inner->name);
  return is_wrapper ? unwrapped(inner) : folder;
}

/// Whether it has a split with class folders, as "pets" has in "pets/train/cat".
bool is_a_dataset(const Folder& folder) {
  return std::ranges::any_of(unwrapped(&folder)->folders, [](const Folder& split) {
    return usual_split(split.name) && holds_mainly_folders(split) &&
           !std::ranges::all_of(names_of(unwrapped(&split)->folders_with_images()), is_no_class);
  });
}

/// Whether the folders hold nothing but folders, with mostly the same names in each. Names such as
/// "images" do not count.
bool repeat_their_folders(const Folders& folders) {
  std::map<std::string, std::size_t> counts;
  std::size_t all = 0;
  for (const Folder* folder : folders) {
    if (!holds_mainly_folders(*folder)) {
      return false;
    }
    for (const Folder* inner : unwrapped(folder)->folders_with_images()) {
      counts[inner->name] += names_an_image_folder(inner->name) ? 0U : 1U;
      ++all;
    }
  }
  std::size_t repeated = 0;
  for (const auto& [name, count] : counts) {
    repeated += 2 * count > folders.size() && count > 1 ? count : 0;
  }
  return 2 * repeated > all;
}

/// Whether each folder holds only folders whose names pass.
template <typename Test>
bool hold_only(const Folders& folders, const Test& test) {
  return std::ranges::all_of(folders, [&](const Folder* folder) {
    return holds_mainly_folders(*folder) &&
           std::ranges::all_of(names_of(folder->folders_with_images()), test);
  });
}

/// As in `cat/train` and `cat/test`.
bool hold_splits(const Folders& folders) {
  const auto is_split = [](const std::string& name) { return any_split(name).has_value(); };
  const auto mentions_a_split = [](const Folder* folder) {
    return split_in_name(folder->name).has_value();
  };
  return std::ranges::none_of(folders, mentions_a_split) && hold_only(folders, is_split);
}

class Planner {
 public:
  explicit Planner(const Request& request) : request_(&request) {}

  ClassPlan plan() {
    const SourceOptions& options = request_->options;
    if (options.images && !FilePattern(*options.images).is_plain_folder()) {
      reject("for class folders, --images must be a folder, not a pattern");
    }
    const Folder* base = &request_->inventory->folder(options.images.value_or(request_->path));
    for (const Folder* inner = unwrapped(base); !options.format && base != inner;) {
      leave_out_own_images(*base);
      base = only_folder(*base);
    }
    plan_.base = base;
    plan_.format = options.format ? *options.format : recognise();
    if (plan_.format != kImagesFormat && options.format && inner_images(*base) == 0) {
      fail("{} has no subfolders with images, which --format {} needs", quote(base->path.native()),
           plan_.format);
    }
    if (plan_.format == kImagesFormat) {
      plan_.folders.push_back({base, "train", std::nullopt});
    } else if (plan_.format == kClassesFormat) {
      add_classes(*base, "train");
    } else {
      add_splits();
    }
    if (!options.format) {
      check_classes();
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Remedy remedy(std::string purpose, const std::string& format) const {
    Remedy found{std::move(purpose), {{"format", std::string(format)}}};
    if (plan_.base->path != request_->path) {
      found.options["images"] = plan_.base->path;
    }
    return found;
  }

  [[nodiscard]] Remedy without_labels() const {
    return remedy("To compile all the images without labels", kImagesFormat);
  }

  [[nodiscard]] std::string recognise() const {
    const Folders folders = plan_.base->folders_with_images();
    if (folders.empty()) {
      return kImagesFormat;
    }
    Folders splits;
    Folders others;
    std::set<std::string> named;
    for (const Folder* folder : folders) {
      named.insert(split_in_name(folder->name).value_or(""));
    }
    // A word alone makes no split of "bullet_train", unless every folder has such a word.
    const bool all_named = !named.contains("") && named.size() > 1;
    const bool has_usual = std::ranges::any_of(
        folders, [](const Folder* folder) { return usual_split(folder->name).has_value(); });
    for (const Folder* folder : folders) {
      const bool is_split = (has_usual && any_split(folder->name)) || all_named ||
                            (split_in_name(folder->name) && holds_mainly_folders(*folder));
      (is_split ? splits : others).push_back(folder);
    }
    check_one_dataset(others);
    const bool same_folders = repeat_their_folders(folders);
    if (others.empty() || hold_splits(folders) || (same_folders && !splits.empty())) {
      return kSplitsFormat;
    }
    const std::string place = quote(plan_.base->path.native());
    const std::vector<Remedy> either = {remedy("If the folders are all classes", kClassesFormat),
                                        remedy("If the folders are all splits", kSplitsFormat)};
    // One such folder, with images right in it, is a class: "train" beside "bus" and "car".
    if (splits.size() > 1 ||
        (splits.size() == 1 && (splits[0]->images.empty() || others[0]->images.empty()))) {
      fail_with(either, "in {}, some folders are named like splits ({}), but others are not ({})",
                place, quote_all(names_of(splits)), quote_all(names_of(others)));
    }
    if (same_folders) {
      fail_with(either,
                "in {}, the folders {} contain the same subfolders ({}), so they could be splits "
                "rather than classes",
                place, quote_all(names_of(folders), 4),
                quote_all(names_of(unwrapped(folders[0])->folders_with_images()), 4));
    }
    return kClassesFormat;
  }

  /// A folder that has splits and classes of its own is neither a class nor a split.
  void check_one_dataset(Folders folders) const {
    constexpr std::size_t kMaxRemedies = 6;
    std::erase_if(folders, [](const Folder* folder) { return !is_a_dataset(*folder); });
    if (folders.empty()) {
      return;
    }
    std::vector<Remedy> remedies = {
        remedy("If the outer folders really are the classes", kClassesFormat)};
    for (const Folder* folder : std::span(folders).first(std::min(folders.size(), kMaxRemedies))) {
      remedies.push_back(
          {"To read only " + quote(folder->name), {{"source", folder->path}, {"images", ""}}});
    }
    fail_with(remedies, "{} contains datasets that have their own splits and classes: {}",
              quote(plan_.base->path.native()), quote_all(names_of(folders), kMaxRemedies));
  }

  void leave_out_own_images(const Folder& folder) {
    if (!folder.images.empty()) {
      plan_.notices.push_back(fmt::format("skipped {} directly in {}, outside its subfolders",
                                          counted(folder.images.size(), "image"),
                                          quote(folder.path.native())));
    }
  }

  /// The folders in `folder`, which are to be splits or classes.
  Folders divide(const Folder& folder) {
    if (!holds_mainly_folders(folder)) {
      fail_with({without_labels()},
                "{} has {} directly in it and {} in subfolders, so it is unclear whether the "
                "subfolders are classes. To get labels, move every image into a class folder",
                quote(folder.path.native()), counted(folder.images.size(), "image"),
                inner_images(folder));
    }
    leave_out_own_images(folder);
    std::vector<std::string> empty;
    for (const Folder& inner : folder.folders) {
      if (inner.total_images == 0) {
        empty.push_back(inner.path.lexically_relative(plan_.base->path));
      }
    }
    if (!empty.empty()) {
      plan_.notices.push_back("ignored " + counted(empty.size(), "folder") +
                              " without images: " + quote_all(empty));
    }
    return folder.folders_with_images();
  }

  void add_classes(const Folder& folder, const std::string& split) {
    for (const Folder* inner : divide(folder)) {
      plan_.folders.push_back({inner, split, inner->name});
    }
  }

  void add_splits() {
    const Folders folders = divide(*plan_.base);
    if (hold_splits(folders)) {
      for (const Folder* folder : folders) {
        for (const Folder* inner : divide(*folder)) {
          plan_.folders.push_back({inner, any_split(inner->name).value_or(""), folder->name});
        }
      }
      return;
    }
    std::map<std::optional<std::string>, int> counts;
    for (const Folder* folder : folders) {
      ++counts[split_in_name(folder->name)];
    }
    const bool may_ask = !request_->options.format && !repeat_their_folders(folders);
    // A folder that one split has among its classes is a class in the others too.
    std::set<std::string> classes;
    for (const Folder* folder : folders) {
      if (const Folders inner = folder->folders_with_images(); inner.size() > 1) {
        std::ranges::copy(names_of(inner), std::inserter(classes, classes.end()));
      }
    }
    std::map<std::string, std::string> taken;
    for (const Folder* folder : folders) {
      const auto word = split_in_name(folder->name);
      const std::string split =
          word && (usual_split(folder->name) || counts[word] == 1) ? *word : as_utf8(folder->name);
      if (const auto [first, is_new] = taken.emplace(split, folder->name); !is_new) {
        fail("in {}, both {} and {} would be the split {}. Rename or merge them",
             quote(plan_.base->path.native()), quote(first->second + "/"),
             quote(folder->name + "/"), quote(split));
      }
      if (word && split != *word && may_ask) {
        fail_with({remedy("If the folders are all splits", kSplitsFormat),
                   remedy("If the folders are all classes", kClassesFormat)},
                  "in {}, several of the folders {} would be the split {}",
                  quote(plan_.base->path.native()), quote_all(names_of(folders)), quote(*word));
      }
      add_split(*folder, split, classes);
    }
  }

  void add_split(const Folder& top, const std::string& split,
                 const std::set<std::string>& classes) {
    const Folder* folder = &top;
    while (const Folder* inner = only_folder(*folder)) {
      // Unpacking an archive often doubles its folder.
      const bool is_wrapper = is_no_class(inner->name) || inner->name == folder->name;
      if (!is_wrapper || classes.contains(inner->name)) {
        break;
      }
      leave_out_own_images(*folder);
      folder = inner;
    }
    if (inner_images(*folder) == 0) {
      plan_.folders.push_back({folder, split, std::nullopt});
    } else {
      add_classes(*folder, split);
    }
  }

  void check_classes() const {
    std::map<std::string, const Folder*> classes;
    for (const LabelledFolder& entry : plan_.folders) {
      if (entry.label) {
        classes.emplace(*entry.label, entry.folder);
      }
    }
    bool all_listed = true;
    plan_.base->for_each([&](const Folder& folder) { all_listed &= folder.problem.empty(); });
    const Remedy as_they_are = remedy("If the folders really are classes", plan_.format);
    for (const auto& [name, folder] : classes) {
      if (names_an_image_folder(name)) {
        Remedy inside = without_labels();
        if (classes.size() > 1 && plan_.format == kClassesFormat) {
          inside = {"To read only that folder", {{"images", folder->path}}};
        }
        fail_with({as_they_are, inside},
                  "{} would become a class called {}, which is probably not intended",
                  quote(folder->path.native()), quote(name));
      }
    }
    if (classes.size() == 1 && all_listed) {
      // Without labels, the images of all splits would be in one.
      const bool has_splits = plan_.format == kSplitsFormat;
      fail_with(has_splits ? std::vector{as_they_are} : std::vector{as_they_are, without_labels()},
                "all the labelled images under {} would be in a single class, {}",
                quote(plan_.base->path.native()), quote(classes.begin()->first));
    }
  }

  const Request* request_;
  ClassPlan plan_;
};

}  // namespace

ClassPlan plan_classes(const Request& request) { return Planner(request).plan(); }

}  // namespace dlcache
