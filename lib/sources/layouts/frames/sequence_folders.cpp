#include "sources/layouts/frames/sequence_folders.hpp"

#include <set>

#include "sources/file_pattern.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/masks/mask_files.hpp"
#include "sources/paths.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kFrameFolders = {"frames", "rgbs", "rgb", "img1"};
/// Images that go with frames, but are neither frames nor masks.
constexpr std::array kOtherFolders = {"depth", "depths", "normal", "normals", "flow", "flows"};

/// A folder with images in it or below it.
struct Tree {
  ImageFolder own;
  std::size_t total = 0;
  std::map<std::string, Tree> folders;

  /// The first of the folders that have one of these lower-case names, in the order of the names.
  [[nodiscard]] const Tree* named(std::span<const char* const> names) const {
    for (const char* wanted : names) {
      for (const auto& [name, folder] : folders) {
        if (lower_case(name) == wanted) {
          return &folder;
        }
      }
    }
    return nullptr;
  }
};

bool matches(const FilePattern& pattern, const Path& file) {
  return is_inside(file, pattern.folder()) &&
         pattern.match(file.lexically_relative(pattern.folder()).native());
}

/// Of the images that match `pattern`, and not `except`.
Tree read_tree(const FilePattern& pattern, const FilePattern* except, const Heartbeat& heartbeat,
               Listing& listing) {
  Tree root;
  const Path& path = root.own.path = pattern.folder();
  listing.for_each_image(path, heartbeat, [&](const Path& key) {
    if (!pattern.match(key.native()) || (except != nullptr && matches(*except, path / key))) {
      return;
    }
    Tree* folder = &root;
    for (const Path& name : key.parent_path()) {
      const auto [child, is_new] = folder->folders.try_emplace(name);
      if (is_new) {
        child->second.own.path = folder->own.path / name;
      }
      folder = &child->second;
      ++folder->total;
    }
    folder->own.names.push_back(key.filename());
  });
  return root;
}

/// Where the masks of a folder of frames belong.
struct MaskPlace {
  /// Empty if they have no place.
  Path path;
  /// Null if there are none there.
  const Tree* tree = nullptr;

  [[nodiscard]] MaskPlace below(const std::string& name) const {
    const bool exists = tree != nullptr && tree->folders.contains(name);
    return {path.empty() ? path : path / name, exists ? &tree->folders.at(name) : nullptr};
  }
};

/// Such as "480p".
bool is_resolution(const std::string& name) {
  return lower_case(name) == "full-resolution" ||
         (name.size() > 3 && name.ends_with('p') &&
          name.find_first_not_of("0123456789") == name.size() - 1);
}

class Finder {
 public:
  /// `own_masks` takes the masks from beside the frames.
  explicit Finder(bool own_masks) : own_masks_(own_masks) {}

  void search(const Tree& folder, const Path& name, MaskPlace masks) {
    const Tree* frames = folder.named(kFrameFolders);
    frames = frames != nullptr ? frames : folder.named(kImageFolders);
    const Tree* beside = own_masks_ ? folder.named(kMaskFolders) : nullptr;
    const std::vector<const Tree*> inner =
        frames != nullptr ? std::vector{frames} : inner_folders(folder);
    if (beside != nullptr && (frames != nullptr || inner.empty())) {
      masks = {beside->own.path, beside};
    }
    const std::set<const Tree*> read(inner.begin(), inner.end());
    for (const auto& [child_name, child] : folder.folders) {
      if (&child != masks.tree && !read.contains(&child)) {
        passed_over.push_back(child.own.path);
      }
    }
    if (inner.empty()) {
      add_sequence(folder, name, masks);
      return;
    }
    pass_over_loose_images(folder, inner);
    if (frames != nullptr) {
      const MaskPlace mirrored = masks.below(frames->own.path.filename());
      search(*frames, name, mirrored.tree != nullptr ? mirrored : masks);
      return;
    }
    for (const Tree* child : inner) {
      const std::string child_name = child->own.path.filename();
      const bool resolution = holds_a_resolution(*child);
      found.resolution = resolution ? child_name : found.resolution;
      const MaskPlace below = masks.below(child_name);
      // Given masks may already be those of one resolution.
      const bool chosen = resolution && !own_masks_ && below.tree == nullptr;
      search(*child, resolution ? name : name / child_name, chosen ? masks : below);
    }
  }

  SequenceFolders found;
  std::vector<Path> passed_over;
  std::vector<Path> loose;

 private:
  static bool holds_a_resolution(const Tree& folder) {
    return is_resolution(folder.own.path.filename()) && folder.own.names.empty() &&
           folder.named(kFrameFolders) == nullptr && folder.named(kImageFolders) == nullptr;
  }

  /// Those that may be sequences or hold some. Copies at other resolutions are not among them.
  static std::vector<const Tree*> inner_folders(const Tree& folder) {
    std::vector<const Tree*> inner;
    const Tree* resolution = nullptr;
    for (const auto& [name, child] : folder.folders) {
      const std::string lower = lower_case(name);
      if (holds_a_resolution(child)) {
        resolution = resolution == nullptr || name == "480p" ? &child : resolution;
      } else if (!is_among(kMaskFolders, lower) && !is_among(kOtherFolders, lower)) {
        inner.push_back(&child);
      }
    }
    if (resolution != nullptr) {
      inner.push_back(resolution);
    }
    return inner;
  }

  void pass_over_loose_images(const Tree& folder, const std::vector<const Tree*>& inner) {
    constexpr std::size_t kFew = 3;
    std::size_t below = 0;
    for (const Tree* child : inner) {
      below += child->total;
    }
    if (folder.own.names.size() > std::max(kFew, below / 10)) {
      fail(
          "{} has {} directly in it and more in {}, so it is unclear which images are the frames. "
          "Put each sequence in a folder that contains nothing else",
          quote(folder.own.path.native()), counted(folder.own.names.size(), "image"),
          quote(inner[0]->own.path.filename().native()));
    }
    for (const std::string& name : folder.own.names) {
      loose.push_back(folder.own.path / name);
    }
  }

  void add_sequence(const Tree& folder, const Path& name, MaskPlace masks) {
    if (folder.own.names.empty()) {
      return;
    }
    // A pattern such as "{}/truth/{}.png" leaves one folder in each sequence's.
    if (!own_masks_ && masks.tree != nullptr && masks.tree->own.names.empty() &&
        masks.tree->folders.size() == 1) {
      masks = masks.below(masks.tree->folders.begin()->first);
    }
    SequenceFolder& sequence = found.sequences.emplace_back();
    sequence.name = name;
    sequence.frames = folder.own;
    if (!masks.path.empty()) {
      sequence.masks = masks.tree != nullptr ? masks.tree->own : ImageFolder{masks.path, {}};
    }
  }

  bool own_masks_;
};

}  // namespace

SequenceFolders find_sequences(const Request& request, Listing& listing) {
  const SourceOptions& options = request.options;
  const FilePattern images(options.images.value_or(request.path));
  const FilePattern masks(options.masks.value_or(request.path));
  listing.root = images.folder();
  const bool has_masks = options.masks || listing.root != request.path;
  const Tree frames =
      read_tree(images, options.masks ? &masks : nullptr, request.heartbeat, listing);
  Finder finder(!options.images && !options.masks);
  if (has_masks) {
    const Tree tree = read_tree(masks, nullptr, request.heartbeat, listing);
    finder.search(frames, {}, {masks.folder(), &tree});
    finder.found.masks = masks.folder();
  } else {
    finder.search(frames, {}, {});
  }
  listing.notice_paths("ignored", finder.passed_over, "folder", "whose images are not frames");
  listing.notice_paths("skipped", finder.loose, "image", "outside the sequences");
  std::vector<SequenceFolder>& sequences = finder.found.sequences;
  for (SequenceFolder& sequence : sequences) {
    sequence.name = sequence.name.empty() ? listing.root.filename() : sequence.name;
  }
  std::ranges::sort(sequences, numeric_less,
                    [](const SequenceFolder& one) { return std::string_view(one.name.native()); });
  return std::move(finder.found);
}

}  // namespace dlcache
