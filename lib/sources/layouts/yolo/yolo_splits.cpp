#include "sources/layouts/yolo/yolo_splits.hpp"

#include <set>

#include "sources/layouts/label_folders.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/layouts/yolo/yolo_names.hpp"
#include "sources/layouts/yolo/yolo_pairs.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Finds the images that the lines of list files name.
class ListedImages {
 public:
  ListedImages(const YoloConfig& config, const Request& request)
      : request_(&request),
        root_(config.root),
        scope_(is_inside(root_, request.dataset()) ? request.dataset() : root_) {}

  /// Returns the file, and why it cannot be read.
  std::pair<Path, std::string> find(const Path& list, std::string_view line) {
    const Path entry = written_path(line);
    const Path near = file_in(folder_of(list), entry).lexically_normal();
    Path outside;
    for (const Path& base : {folder_of(list), root_, std::filesystem::current_path()}) {
      const Path file = file_in(base, entry).lexically_normal();
      if (may_exist(file) && is_inside(file, scope_)) {
        return {file, {}};
      }
      outside = outside.empty() && may_exist(file) ? file : outside;
      if (entry.is_absolute() || entry.native().starts_with("./")) {
        break;
      }
    }
    if (!outside.empty()) {
      // A copy of a dataset still has the original's paths.
      for (const Path& tail : tails_of(entry)) {
        if (const Path file = file_in(root_, tail); may_exist(file)) {
          return {file, {}};
        }
      }
      return {outside, {}};
    }
    const std::vector<Path> found = by_tail(line);
    if (found.size() > 1) {
      return {near, fmt::format("it could be {} or {}. Add more of its path to the list",
                                quote(found[0].native()), quote(found[1].native()))};
    }
    return found.empty()
               ? std::pair(near, fmt::format("the file does not exist{}", encoding_hint(entry)))
               : std::pair(found[0], std::string());
  }

 private:
  /// Up to two of the images that share the longest tail with the path, and are in no other split.
  std::vector<Path> by_tail(std::string_view line) {
    constexpr std::size_t kMaxListedTailParts = 32;
    if (!index_) {
      for_each_data_folder(request_->inventory->folder(scope_), [&](const Folder& folder) {
        const std::string prefix = folder.path / "";
        for (const std::string& name : folder.images) {
          images_.push_back({prefix + name, plain_path(prefix + name)});
        }
      });
      index_.emplace(images_);
    }
    const std::string path = plain_path(line);
    const std::string split =
        split_of_folder(folder_of(tail_of(path, 3).empty() ? path : tail_of(path, 3)), {});
    const auto parts = static_cast<std::size_t>(std::ranges::count(path, '/')) + 1;
    std::vector<Path> found;
    for (std::size_t count = std::min(parts, kMaxListedTailParts); count > 0 && found.empty();
         --count) {
      for (const std::size_t number : index_->ending_in(tail_of(path, count))) {
        const std::string theirs = split_of_folder(folder_of(images_[number].key), root_);
        if (split.empty() || theirs.empty() || split == theirs) {
          found.emplace_back(images_[number].key);
        }
        if (found.size() > 1) {
          break;
        }
      }
    }
    return found;
  }

  const Request* request_;
  Path root_;
  /// Where images are looked for.
  Path scope_;
  std::vector<MatchedFile> images_;
  std::optional<TailIndex> index_;
};

void add_folder(const Folder& root, const std::string& split, const Heartbeat& heartbeat,
                Listing& listing) {
  root.for_each([&](const Folder& folder) {
    if (!folder.problem.empty()) {
      listing.add(folder.path / "", split).problem = folder.problem;
    }
    for (const std::string& name : folder.images) {
      heartbeat();
      listing.add(folder.path / name, split);
    }
  });
}

/// Of the files in one folder, data.yaml counts, or else the other YAML files.
int rank_of(const Path& file) {
  if (is_darknet_config(file)) {
    return 0;
  }
  return file.filename() == "data.yaml" ? 2 : 1;
}

bool say_the_same(const YoloConfig& one, const YoloConfig& other) {
  const auto meaning = [](const YoloEntry& entry) { return std::tie(entry.split, entry.place); };
  return std::ranges::equal(one.entries, other.entries, {}, meaning, meaning) &&
         (one.names == other.names ||
          (!one.names.empty() && !other.names.empty() &&
           read_class_names(one.names) == read_class_names(other.names)));
}

}  // namespace

std::optional<YoloConfig> choose_yolo_config(const std::vector<Path>& files,
                                             const Request& request) {
  std::vector<YoloConfig> configs;
  std::exception_ptr failure;
  for (const Path& file : files) {
    const auto outranks = [&](const Path& other) {
      return folder_of(other) == folder_of(file) && rank_of(other) > rank_of(file);
    };
    try {
      if (std::ranges::none_of(files, outranks)) {
        configs.emplace_back(file, request);
      }
    } catch (const Error& error) {
      check_storage(error);
      failure = failure ? failure : std::current_exception();
    }
  }
  std::ranges::stable_sort(configs, std::greater(), &YoloConfig::match);
  if (failure && (configs.empty() || configs[0].match != YoloConfig::Match::beside)) {
    std::rethrow_exception(failure);
  }
  if (configs.empty() || configs[0].match == YoloConfig::Match::none) {
    return configs.empty() ? std::nullopt : std::optional(configs[0]);
  }
  std::vector<std::string> rivals;
  std::vector<Remedy> remedies;
  for (const YoloConfig& config : configs) {
    if (config.match == configs[0].match && remedies.size() < kMaxChoices &&
        (rivals.empty() || !say_the_same(config, configs[0]))) {
      rivals.push_back(config.file.lexically_relative(request.dataset()));
      const bool beside = config.match == YoloConfig::Match::beside;
      remedies.insert(remedies.begin(), {"To read " + quote(rivals.back()),
                                         {{beside ? "source" : "labels", config.file}}});
    }
  }
  if (rivals.size() > 1) {
    fail_with(remedies, "several files describe a YOLO dataset: {}", quote_all(rivals));
  }
  return configs[0];
}

void add_yolo_images(const YoloConfig& config, const Request& request, Listing& listing) {
  ListedImages listed(config, request);
  std::set<std::string> filled;
  std::vector<const YoloEntry*> empty;
  for (const YoloEntry& entry : config.entries) {
    const std::size_t before = listing.items.size();
    const auto add_line = [&](std::string_view line, std::int64_t number) {
      request.heartbeat();
      const auto [file, problem] = listed.find(entry.place, line);
      listing.add(file, entry.split).problem =
          problem.empty() ? "" : at_line(entry.place, number, problem);
    };
    if (!entry.place.empty() && is_folder(entry.place)) {
      add_folder(request.inventory->folder(entry.place), entry.split, request.heartbeat, listing);
    } else if (!entry.place.empty()) {
      for_each_line(read_text(entry.place, kMaxListFileBytes), add_line);
      listing.explain(entry.place);
    }
    if (listing.items.size() == before) {
      empty.push_back(&entry);
    } else {
      filled.insert(entry.split);
    }
  }
  for (const YoloEntry* entry : empty) {
    const std::string problem = fmt::format(
        "`{}` in {} points to {}, where no images were found{}", entry->key,
        quote(config.file.native()), quote(entry->written.native()), encoding_hint(entry->written));
    // Exports often name a split that they lack, but never a part of one.
    if (filled.empty() || filled.contains(entry->split) || !encoding_hint(entry->written).empty()) {
      throw Error(problem);
    }
    listing.summary().notices.push_back(problem);
  }
  listing.merge_splits();
}

}  // namespace dlcache
