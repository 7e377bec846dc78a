#include "sources/layouts/yolo/yolo_config.hpp"

#include <set>

#include "sources/layouts/label_folders.hpp"
#include "sources/layouts/yolo/yolo_pairs.hpp"
#include "sources/paths.hpp"
#include "sources/settings.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kSplitKeys = {"train", "training", "val", "valid", "validation", "test"};
constexpr std::size_t kMaxEntries = 1000;
constexpr std::size_t kMaxOpenedConfigs = 256;
constexpr std::size_t kMaxTailParts = 32;

Path normal(const Path& path) {
  const Path plain = path.lexically_normal();
  return plain.has_filename() || !plain.has_relative_path() ? plain : plain.parent_path();
}

/// Whether a line starts with the key and then the mark.
bool has_key(std::string_view text, std::string_view key, char mark) {
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t", at + key.size());
    if ((at == 0 || text[at - 1] == '\n' || text[at - 1] == '\r') &&
        next != std::string_view::npos && text[next] == mark) {
      return true;
    }
  }
  return false;
}

bool is_config(const Path& file) {
  const std::string text = lower_case(read_start(file));
  if (is_darknet_config(file)) {
    return has_key(text, "classes", '=') && has_key(text, "names", '=');
  }
  const auto has = [&](const char* key) { return has_key(text, key, ':'); };
  return has("names") || (has("nc") && std::ranges::any_of(kSplitKeys, has));
}

/// Returns `path`.
Path read_yaml(YoloConfig& config) {
  const Settings settings(config.file);
  config.names = config.file;
  config.downloads = settings.has("download");
  std::set<std::string> splits;
  for (const char* key : kSplitKeys) {
    const std::string split = usual_split(key).value_or(key);
    if (settings.has(key) && !splits.insert(split).second) {
      settings.refuse(key,
                      fmt::format("defines the same split a second time. Keep only `{}`", split));
    }
    const std::vector<std::string> entries = settings.texts(key);
    if (entries.size() > kMaxEntries) {
      settings.refuse(
          key, fmt::format("has more than {} entries. Move them to a list file", kMaxEntries));
    }
    for (const std::string& entry : entries) {
      config.entries.push_back({key, split, written_path(entry), {}});
    }
  }
  return written_path(settings.text("path"));
}

/// Returns `names`. CVAT gives each of its subsets a key.
Path read_darknet(YoloConfig& config) {
  Path names;
  const auto read = [&](std::string_view line, std::int64_t number) {
    const std::size_t mark = line.find('=');
    if (mark == std::string_view::npos || line.starts_with('#') || line.starts_with(';')) {
      return;
    }
    const std::string key = lower_case(std::string(trimmed(line.substr(0, mark))));
    const Path value = written_path(trimmed(line.substr(mark + 1)));
    if (key == "names") {
      names = value;
    } else if (usual_split(key) || (extension_of(value) == ".txt" && key != "map")) {
      config.entries.push_back({key, usual_split(key).value_or(checked_name(key)), value, {}});
    }
    if (config.entries.size() > kMaxEntries) {
      fail_at(config.file, number, fmt::format("it refers to more than {} lists", kMaxEntries));
    }
  };
  for_each_line(read_text(config.file, kMaxLabelFileBytes), read);
  return names;
}

class Locator {
 public:
  Locator(YoloConfig& config, Path given, const Request& request)
      : config_(&config),
        request_(&request),
        home_(folder_of(config.file)),
        given_(std::move(given)) {}

  void run() {
    const Path own = normal(home_ / given_);
    // A YAML file that is given as the source means what it means to a trainer, wherever that is.
    const bool searches_first = is_folder(request_->path);
    if (!searches_first && leads_elsewhere() && take_as_written(false)) {
      config_->match = YoloConfig::Match::elsewhere;
      return;
    }
    if ((is_near(own) && take(own)) || take(home_)) {
      config_->match = YoloConfig::Match::beside;
      return;
    }
    // Such a file may lie in any folder, such as the home folder, so searching that comes last.
    if (take_as_written(true) || (searches_first && search()) || take_as_written(false) ||
        (!searches_first && search())) {
      config_->match = YoloConfig::Match::elsewhere;
    }
  }

 private:
  /// Whether `path`, or an absolute entry, names something on this machine away from the file.
  [[nodiscard]] bool leads_elsewhere() const {
    const auto is_far = [&](const Path& path) { return !is_near(path) && may_exist(path); };
    if (!given_.empty()) {
      const Path own = normal(home_ / given_);
      return is_far(may_exist(own) ? own : normal(std::filesystem::absolute(given_)));
    }
    return std::ranges::any_of(config_->entries, [&](const YoloEntry& entry) {
      return entry.written.is_absolute() && is_far(normal(entry.written));
    });
  }

  [[nodiscard]] bool is_near(const Path& path) const {
    return is_inside(path, request_->dataset()) || is_inside(path, home_);
  }

  [[nodiscard]] bool is_usable(const Path& path) const {
    if (!is_folder(path)) {
      return may_exist(path);
    }
    return request_->inventory->folder(path).total_images > 0;
  }

  /// Where the entry leads as it is written, from the file's folder or from the working folder.
  /// Empty if there is nothing.
  [[nodiscard]] Path as_written(const YoloEntry& entry, const Path& root) const {
    const Path path = normal(file_in(root, entry.written));
    const bool may_drop = !may_exist(path) && entry.written.native().starts_with("../");
    const Path place = may_drop ? normal(file_in(root, entry.written.native().substr(3))) : path;
    return is_usable(place) ? place : Path();
  }

  /// Finds each entry by its longest tail that is in `base`. Returns false if none is.
  bool take(const Path& base) {
    const Path root = normal(home_ / given_);
    const auto literal = [&](const YoloEntry& entry) { return normal(root / entry.written); };
    const auto start = [&](const YoloEntry& entry) {
      const Path path = normal(given_ / entry.written);
      return path.empty() ? path : *path.begin();
    };
    // Two different paths do not mean the same folder.
    std::map<Path, Path> meant;
    for (const YoloEntry& entry : config_->entries) {
      meant[literal(entry)] = literal(entry);
    }
    std::set<Path> moved;
    bool found = false;
    for (YoloEntry& entry : config_->entries) {
      std::vector<Path> tails = tails_of(base == root ? entry.written : given_ / entry.written);
      if (base == root && is_inside(literal(entry), base)) {
        tails.insert(tails.begin(), literal(entry).lexically_relative(base));
      }
      for (const Path& tail : tails) {
        const Path place = normal(file_in(base, tail));
        if (is_usable(place) &&
            meant.emplace(place, literal(entry)).first->second == literal(entry)) {
          entry.place = place;
          found = true;
          break;
        }
      }
      if (!entry.place.empty() &&
          composed(entry.place.native()) != composed(literal(entry).native())) {
        moved.insert(start(entry));
        notice_move(entry, literal(entry));
      }
    }
    // What is missing from a dataset that was moved is not taken from its neighbour.
    for (YoloEntry& entry : config_->entries) {
      if (found && entry.place.empty() && !moved.contains(start(entry))) {
        entry.place = as_written(entry, root);
      }
    }
    config_->root = found ? base : config_->root;
    return found;
  }

  /// Roboflow always writes "../train/images" for what lies beside the file.
  void notice_move(const YoloEntry& entry, const Path& literal) {
    if (config_->notices.empty() &&
        (!entry.written.native().starts_with("../") || may_exist(literal))) {
      config_->notices.push_back(fmt::format(
          "{} refers to {}, which was resolved to {}", quote(config_->file.filename().native()),
          quote((given_ / entry.written).native()), quote(entry.place.native())));
    }
  }

  bool take_as_written(bool only_near) {
    std::vector<Path> roots = {normal(home_ / given_)};
    if (!given_.empty()) {
      roots.push_back(normal(std::filesystem::absolute(given_)));
    }
    for (const Path& root : roots) {
      const auto leads = [&](const YoloEntry& entry) {
        return (!only_near || is_near(normal(root / entry.written))) &&
               !as_written(entry, root).empty();
      };
      if (std::ranges::any_of(config_->entries, leads)) {
        for (YoloEntry& entry : config_->entries) {
          entry.place = as_written(entry, root);
        }
        config_->root = root;
        return true;
      }
    }
    return false;
  }

  /// The folders of the dataset in which `tail` is a file, or a folder with images.
  [[nodiscard]] std::vector<Path> bases_of(const Path& tail) const {
    const std::string name = tail.filename();
    std::vector<Path> bases;
    for_each_data_folder(request_->contents(), [&](const Folder& folder) {
      const bool is_it = folder.name == name && folder.total_images > 0;
      if (is_it || std::ranges::binary_search(folder.others, name)) {
        const std::string path = is_it ? folder.path : folder.path / name;
        if (path.ends_with("/" + tail.native())) {
          bases.emplace_back(path.substr(0, path.size() - tail.native().size() - 1));
        }
      }
    });
    std::erase_if(bases, [&](const Path& base) { return !is_near(base); });
    return bases;
  }

  /// Looks through the whole dataset for the first entry of each split.
  bool search() {
    std::set<std::string> tried;
    for (const YoloEntry& entry : config_->entries) {
      if (!tried.insert(entry.split).second || tried.size() > kSplitKeys.size()) {
        continue;
      }
      for (const Path& tail : tails_of(given_ / entry.written)) {
        // "images/train" alone does not show that this is the public dataset.
        if (config_->downloads && tail == normal(entry.written)) {
          break;
        }
        const std::vector<Path> bases = bases_of(tail);
        if (bases.size() > 1) {
          fail_to_choose(entry, tail, bases);
        }
        if (!bases.empty()) {
          return take(bases[0]);
        }
      }
    }
    return false;
  }

  [[noreturn]] void fail_to_choose(const YoloEntry& entry, const Path& tail,
                                   std::span<const Path> bases) const {
    std::vector<std::string> places;
    std::vector<Remedy> remedies;
    for (const Path& base : bases.first(std::min(bases.size(), kMaxChoices))) {
      places.push_back(base / tail);
      remedies.push_back({"To read " + quote(base.native()), {{"images", base}, {"labels", base}}});
    }
    fail_with(remedies, "`{}` in {} could be any of {}", entry.key, quote(config_->file.native()),
              quote_all(places));
  }

  YoloConfig* config_;
  const Request* request_;
  Path home_;
  /// The YAML file's `path`.
  Path given_;
};

}  // namespace

std::vector<Path> tails_of(const Path& written) {
  const Path plain = normal(written).relative_path();
  std::vector<Path> tails;
  for (Path rest = plain; !rest.empty() && rest.filename() != ".." && tails.size() < kMaxTailParts;
       rest = rest.parent_path()) {
    tails.push_back(tails.empty() ? rest.filename() : rest.filename() / tails.back());
  }
  if (tails.size() > 1 && !split_in_name(tails[0]) && split_in_name(*tails[1].begin())) {
    tails.erase(tails.begin());
  }
  std::ranges::reverse(tails);
  return tails;
}

bool is_darknet_config(const Path& file) { return extension_of(file) == ".data"; }

std::vector<Path> find_yolo_configs(const Request& request) {
  const Folder& root = request.contents();
  std::vector<Path> files;
  for_each_data_folder(root, [&](const Folder& folder) {
    for (const std::string& name : folder.others) {
      if (has_extension(name, ".yaml") || has_extension(name, ".yml") ||
          has_extension(name, ".data")) {
        files.push_back(folder.path / name);
      }
    }
  });
  std::ranges::stable_sort(files, {},
                           [](const Path& file) { return std::ranges::count(file.native(), '/'); });
  files.resize(std::min(files.size(), kMaxOpenedConfigs));
  std::erase_if(files, [&](const Path& file) {
    // The reader says what is wrong with a file of the usual name.
    return !(is_yaml(file) && file.stem() == "data" && folder_of(file) == root.path) &&
           !is_config(file);
  });
  return files;
}

bool names_splits(const Path& file) {
  const std::string text = lower_case(read_start(file));
  return is_darknet_config(file) || file.stem() == "data" ||
         std::ranges::any_of(kSplitKeys, [&](const char* key) { return has_key(text, key, ':'); });
}

YoloConfig::YoloConfig(Path path, const Request& request)
    : file(std::move(path)), root(folder_of(file)) {
  if (!is_darknet_config(file)) {
    const Path given = read_yaml(*this);
    Locator(*this, given, request).run();
    return;
  }
  const Path written = read_darknet(*this);
  Locator(*this, {}, request).run();
  notices.clear();  // Its paths start at darknet's own folder.
  for (const Path& tail : tails_of(written)) {
    for (const Path& base : {folder_of(file), root}) {
      names = names.empty() && is_file(file_in(base, tail)) ? file_in(base, tail) : names;
    }
  }
}

}  // namespace dlcache
