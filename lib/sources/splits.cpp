#include "sources/splits.hpp"

#include "sources/folder_names.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kOtherSplits = {"dev", "eval", "evaluation", "holdout", "minival"};
constexpr std::array kPlainWords = {"images", "image", "imgs", "img", "set", "data",
                                    "jpg",    "jpeg",  "png",  "tif", "v",   "obj"};

}  // namespace

std::optional<std::string> usual_split(const std::string& folder) {
  const std::string name = lower_case(folder);
  if (name == "train" || name == "training") {
    return "train";
  }
  if (name == "val" || name == "valid" || name == "validation") {
    return "val";
  }
  if (name == "test" || name == "testing") {
    return "test";
  }
  return std::nullopt;
}

std::optional<std::string> any_split(const std::string& folder) {
  const std::string name = lower_case(folder);
  return is_among(kOtherSplits, name) ? name : usual_split(name);
}

std::optional<std::string> plain_split(const std::string& folder) {
  const auto is_plain = [](const std::string& word) {
    return is_among(kPlainWords, word) || usual_split(word);
  };
  return std::ranges::all_of(words_of(folder), is_plain) ? split_in_name(folder)
                                                         : any_split(folder);
}

std::vector<Path> split_folders(const Path& folder) {
  std::vector<Path> found = folders_in(folder);
  std::erase_if(found, [](const Path& path) { return !usual_split(path.filename()); });
  return found;
}

std::optional<std::string> split_in_name(const std::string& name) {
  std::optional<std::string> split;
  for (const std::string& word : words_of(name)) {
    if (auto named = usual_split(word)) {
      if (split && split != named) {
        return std::nullopt;
      }
      split = std::move(named);
    }
  }
  return split;
}

std::optional<std::string> other_split_in_name(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  const auto other = std::ranges::find_first_of(words, kOtherSplits);
  return other == words.end() ? std::nullopt : std::optional(*other);
}

std::string with_split_marked(std::string name, std::string_view mark) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  const std::string lower = lower_case(name);
  for (std::size_t start = lower.find_first_of(kLetters); start != std::string::npos;) {
    const std::size_t end = std::min(lower.find_first_not_of(kLetters, start), lower.size());
    if (usual_split(lower.substr(start, end - start))) {
      return name.replace(start, end - start, mark);
    }
    start = lower.find_first_of(kLetters, end);
  }
  return name;
}

std::optional<std::string> split_of_file(const Path& file) {
  const auto split = split_in_name(file.stem());
  return split ? split : usual_split(folder_of(file).filename());
}

std::optional<std::string> split_in_path(const Path& key) {
  for (const Path& folder : key.parent_path()) {
    if (auto split = usual_split(folder)) {
      return split;
    }
  }
  return std::nullopt;
}

std::map<std::string, std::vector<std::string>> read_image_sets(const Path& folder) {
  std::map<std::string, std::vector<std::string>> sets;
  for (const Path& list : files_in(folder, {".txt"})) {
    const std::string split = usual_split(list.stem()).value_or(lower_case(list.stem()));
    if (!any_split(split) && split != "trainval") {
      continue;
    }
    for_each_line(read_text(list, kMaxListFileBytes), [&](std::string_view line, std::int64_t) {
      const Path name = written_path(composed(line));
      auto& splits = sets[has_image_extension(name) ? name.stem() : name.filename()];
      if (!is_among(splits, split)) {
        splits.push_back(split);
      }
    });
  }
  return sets;
}

}  // namespace dlcache
