#include <set>
#include <unordered_map>
#include <utility>

#include "sources/folder_names.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/leftovers.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// How many files are checked for an image of their name, and how many are opened.
constexpr std::size_t kMaxPaired = 2000;
constexpr std::size_t kMaxOpened = 256;
constexpr std::size_t kStartBytes = 32768;

/// Prose, programs, archives, and what cameras and viewers put beside an image.
constexpr std::array kHarmless = {
    ".md",   ".rst", ".html",  ".htm",    ".pdf", ".log", ".py",        ".ipynb", ".sh",
    ".m",    ".pyc", ".zip",   ".tar",    ".gz",  ".tgz", ".rar",       ".7z",    ".xmp",
    ".aae",  ".thm", ".db",    ".ini",    ".jgw", ".pgw", ".wld",       ".md5",   ".sfv",
    ".sha1", ".dvc", ".cache", ".sha256", ".mov", ".mp4", ".identifier"};
constexpr std::array kHarmlessWords = {"readme",    "license", "licence",     "submission",
                                       "checksums", "credits", "attribution", "attributions"};
constexpr std::array kTables = {".csv", ".tsv", ".txt", ".lst", ".list", ".jsonl", ".dat", ""};
constexpr std::array kTrees = {".json", ".xml", ".yaml", ".yml", ".ndjson", ".jsonl"};
/// These cannot be searched for names, and are made to hold labels.
constexpr std::array kSpreadsheets = {".xlsx", ".xls", ".ods", ".parquet", ".mat"};

struct OtherFile {
  const Folder* folder;
  const std::string* name;

  [[nodiscard]] Path path() const { return folder->path / *name; }
};

bool is_harmless(const std::string& name) {
  const std::string lower = lower_case(name);
  const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
  return is_among(kHarmless, lower.substr(std::min(lower.rfind('.'), lower.size()))) ||
         std::ranges::any_of(kHarmlessWords, has);
}

/// Looks up many names among the images' with one pass over those.
class NameCheck {
 public:
  void ask(std::string_view stem) { found_.try_emplace(composed(stem)); }

  void answer(const Folder& root) {
    std::string stem;
    root.for_each([&](const Folder& folder) {
      for (const std::string& name : folder.images) {
        stem.assign(name, 0, name.rfind('.'));
        const bool ascii = std::ranges::all_of(stem, [](char c) { return (c & 0x80) == 0; });
        if (const auto asked = found_.find(ascii ? stem : composed(stem)); asked != found_.end()) {
          asked->second = {&folder, &name};
        }
      }
    });
  }

  /// Null if there is no image of this name.
  [[nodiscard]] const OtherFile* image(std::string_view stem) const {
    const OtherFile& found = found_.at(composed(stem));
    return found.name != nullptr ? &found : nullptr;
  }

 private:
  std::unordered_map<std::string, OtherFile> found_;
};

/// The names of the images that a file may belong to: "a" for "a.txt", "a.jpg.json", "a_gt.mat" or
/// "gt_a.txt".
std::vector<std::string_view> owners_of(std::string_view name) {
  const std::string_view stem = name.substr(0, name.rfind('.'));
  std::vector<std::string_view> stems = {stem, stem.substr(0, stem.find('.'))};
  if (const std::size_t cut = stem.find_last_of("_-"); cut != std::string_view::npos) {
    stems.push_back(stem.substr(0, cut));
    stems.push_back(stem.substr(stem.find_first_of("_-") + 1));
  }
  return stems;
}

/// What on a line could name an image. A short number counts only at its start, with `has_ids`.
std::vector<std::string> names_on(std::string_view line, bool has_ids) {
  std::vector<std::string> names;
  for (const std::string_view marks : {",;\t\"'<>|", ",;\t\"'<>| []{}"}) {
    for (std::size_t start = 0; start < line.size();) {
      const std::size_t end = std::min(line.find_first_of(marks, start), line.size());
      std::string_view name = trimmed(line.substr(start, end - start));
      name.remove_prefix(name.find_last_of("/\\") + 1);
      const std::string_view stem = without_image_extension(name);
      const bool is_number = stem.find_first_not_of("0123456789") == std::string_view::npos;
      const bool is_id = has_ids && start <= 1 && marks.find(' ') == std::string_view::npos;
      if (!stem.empty() &&
          (stem != name || is_id || (!is_number && stem.size() > 2) || stem.size() > 5)) {
        names.emplace_back(stem);
      }
      start = end + 1;
    }
  }
  return names;
}

/// The start of a text file, as the names on each line.
struct TextStart {
  TextStart(Path path, bool may_have_ids)
      : file(std::move(path)), is_tree(is_among(kTrees, extension_of(file))) {
    constexpr std::size_t kChecksumDigits = 32;
    for_each_line(read_start(file, kStartBytes), [&](std::string_view line, std::int64_t) {
      const std::size_t digits = line.find_first_not_of("0123456789abcdef");
      const bool is_checksum = digits >= kChecksumDigits && digits < line.size() &&
                               line[digits] == ' ' && without_image_extension(line) != line;
      lines.push_back(is_checksum ? std::vector<std::string>()
                                  : names_on(line, may_have_ids && !is_tree));
      one_column =
          one_column && !is_tree && line.find_first_of(",;\t") == std::string_view::npos &&
          (line.find(' ') == std::string_view::npos || without_image_extension(line) != line);
    });
  }

  [[nodiscard]] bool names_images(const NameCheck& check, std::int64_t images) const {
    std::set<std::string_view> named;
    std::size_t hits = 0;
    for (const std::vector<std::string>& names : lines) {
      bool hit = false;
      for (const std::string& name : names) {
        if (check.image(name) != nullptr) {
          named.insert(name);
          hit = true;
        }
      }
      hits += hit ? 1 : 0;
    }
    // A table may be for a whole dataset, of which only some images are here.
    constexpr std::int64_t kManyNames = 8;
    const bool several = std::ssize(named) >= std::min<std::int64_t>(images, 2);
    return std::ssize(named) >= kManyNames || (several && (is_tree || 2 * hits >= lines.size())) ||
           (!is_tree && hits > 0 && hits + 1 >= lines.size());
  }

  Path file;
  bool is_tree;
  bool one_column = true;
  std::vector<std::vector<std::string>> lines;
};

/// A plain list of all the images, or of one folder's, says nothing that the folders do not.
bool lists_every_image(const TextStart& text, const NameCheck& check, const Folder& root) {
  if (!text.one_column) {
    return false;
  }
  std::int64_t lines = 0;
  for_each_line(read_text(text.file, kMaxListFileBytes),
                [&](std::string_view /*line*/, std::int64_t /*number*/) { ++lines; });
  for (const std::vector<std::string>& names : text.lines) {
    for (const std::string& name : names) {
      if (const OtherFile* image = check.image(name)) {
        return lines >= root.total_images || lines == std::ssize(image->folder->images);
      }
    }
  }
  return false;
}

class FileCheck {
 public:
  FileCheck(const Request& request, Listing& listing)
      : root_(&request.contents()), listing_(&listing) {
    root_->for_each([&](const Folder& folder) {
      const std::string prefix = folder.path / "";
      for (const std::string& name : folder.others) {
        request.heartbeat();
        if (!listing.explains(prefix + name) && !is_harmless(name)) {
          files_.push_back({&folder, &name});
        }
      }
    });
    // Tables lie near the top, and in folders with few other files.
    std::ranges::stable_sort(files_, {},
                             [](const OtherFile& file) { return file.folder->others.size(); });
  }

  std::optional<Leftover> run() {
    if (files_.empty()) {
      return std::nullopt;
    }
    const std::size_t step = (files_.size() / kMaxPaired) + 1;
    for (std::size_t i = 0; i < files_.size(); i += step) {
      std::ranges::for_each(owners_of(*files_[i].name), [&](auto stem) { check_.ask(stem); });
    }
    for (const OtherFile& file : std::span(files_).first(std::min(files_.size(), kMaxOpened))) {
      const std::string extension = extension_of(*file.name);
      if (is_among(kTables, extension) || is_among(kTrees, extension)) {
        // Beside labels, a column of 0, 1, 2 more likely counts epochs or classes than images.
        const TextStart& text =
            texts_.emplace_back(file.path(), listing_->summary().classes.empty());
        for (const std::vector<std::string>& names : text.lines) {
          std::ranges::for_each(names, [&](const std::string& name) { check_.ask(name); });
        }
        check_.ask(Path(*file.name).stem().native());
      }
    }
    check_.answer(*root_);
    auto found = find_paired(step);
    found = found ? found : find_table();
    found = found ? found : find_promised();
    return found ? found : find_unread_splits();
  }

 private:
  std::optional<Leftover> find_paired(std::size_t step) {
    std::vector<Path> paired;
    Path image;
    for (std::size_t i = 0; i < files_.size(); i += step) {
      for (const std::string_view stem : owners_of(*files_[i].name)) {
        if (const OtherFile* owner = check_.image(stem)) {
          image = paired.empty() ? owner->path() : image;
          paired.push_back(files_[i].path());
          break;
        }
      }
    }
    // Many images may have no labels, but one or two files with an image's name can be chance.
    const auto count = static_cast<std::int64_t>(step * paired.size());
    const std::int64_t images = listing_->summary().items;
    if (2 * count > images || (count > 2 && 20 * count >= images)) {
      return Leftover{
          fmt::format("{} seems to belong to {}", shown(paired[0], *root_), shown(image, *root_)),
          {}};
    }
    listing_->notice_paths("ignored", paired, "file", "with the same name as an image");
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Leftover> find_table() const {
    for (const TextStart& text : texts_) {
      if (check_.image(text.file.stem().native()) == nullptr &&
          text.names_images(check_, root_->total_images) &&
          !lists_every_image(text, check_, *root_)) {
        Remedy suggestion{"To read its labels", {{"format", "csv"}, {"labels", text.file}}};
        if (text.one_column) {
          suggestion = {"To take the splits from the lists there",
                        {{"splits", folder_of(text.file)}}};
        }
        return Leftover{shown(text.file, *root_) + " lists the images", suggestion};
      }
    }
    return std::nullopt;
  }

  /// Labels may also be in the images' order, or in a file that cannot be searched.
  std::optional<Leftover> find_promised() {
    const SourceSummary& summary = listing_->summary();
    const bool plain = summary.format == kClassesFormat || summary.format == kSplitsFormat ||
                       summary.format == kImagesFormat;
    std::vector<Path> doubtful;
    for (const OtherFile& file : std::span(files_).first(std::min(files_.size(), kMaxOpened))) {
      const std::string extension = extension_of(*file.name);
      const bool table =
          extension == ".csv" || extension == ".tsv" || is_among(kSpreadsheets, extension);
      const bool promises = mentions_labels(Path(*file.name).stem().native()) ||
                            (file.folder != root_ && mentions_labels(file.folder->name) &&
                             file.folder->total_images == 0);
      if (plain && !summary.fields.has_label() && (table || promises)) {
        return Leftover{fmt::format("{} {}", shown(file.path(), *root_),
                                    size_of_file(file.path()) == 0
                                        ? "should contain the labels, but it is empty"
                                        : "may contain labels, in a form that dlcache cannot read"),
                        {}};
      }
      if (plain && (table || promises)) {
        doubtful.push_back(file.path());
      }
    }
    listing_->notice_paths("ignored", doubtful, "file", "in which no image name was found");
    return std::nullopt;
  }

  /// Without a file such as "train_test_split.txt", the test images would be trained on.
  [[nodiscard]] std::optional<Leftover> find_unread_splits() const {
    if (listing_->summary().splits.size() > 1) {
      return std::nullopt;
    }
    for (const TextStart& text : texts_) {
      const std::vector<std::string> words = words_of(text.file.stem().native());
      if (is_among(words, "split") || is_among(words, "splits") || is_among(words, "partition")) {
        return Leftover{
            shown(text.file, *root_) + " may define the splits, in a form that dlcache cannot read",
            {}};
      }
    }
    return std::nullopt;
  }

  const Folder* root_;
  Listing* listing_;
  std::vector<OtherFile> files_;
  std::vector<TextStart> texts_;
  NameCheck check_;
};

}  // namespace

std::optional<Leftover> find_leftover_files(const Request& request, Listing& listing) {
  return FileCheck(request, listing).run();
}

}  // namespace dlcache
