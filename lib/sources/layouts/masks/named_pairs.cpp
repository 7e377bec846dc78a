#include "sources/layouts/masks/named_pairs.hpp"

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/masks/mask_choice.hpp"
#include "sources/layouts/masks/mask_probes.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

/// A folder of inputs and one of their depth maps or targets.
struct FolderPair {
  const Folder* inputs;
  const Folder* outputs;
};

using FilePairs = std::vector<std::array<Path, 2>>;

bool names_pair(const std::string& inputs, const std::string& outputs, bool of_depth) {
  const auto split = split_in_name(inputs);
  const auto other_split = split_in_name(outputs);
  if ((split && other_split && split != other_split) || mentions_renderings(outputs)) {
    return false;
  }
  return of_depth ? mentions_depth(outputs) && !mentions_depth(inputs)
                  : mentions_targets(outputs) && !mentions_inputs(outputs) &&
                        (mentions_inputs(inputs) ||
                         (mentions_restored(outputs) && names_an_image_folder(inputs)));
}

std::vector<FolderPair> named_siblings(const Folder& root, bool of_depth) {
  std::vector<FolderPair> found;
  root.for_each([&](const Folder& parent) {
    const std::vector<const Folder*> inner = parent.folders_with_images();
    if (inner.size() > 2 * kMaxSiblings) {
      return;
    }
    for (const Folder* outputs : inner) {
      for (const Folder* inputs : inner) {
        if (names_pair(inputs->name, outputs->name, of_depth)) {
          found.push_back({inputs, outputs});
        }
      }
    }
  });
  return found;
}

/// Returns the first few folders of a tree that hold images themselves.
std::vector<const Folder*> first_filled(const Folder& tree) {
  std::vector<const Folder*> found;
  tree.for_each([&](const Folder& folder) {
    if (!folder.images.empty() && found.size() < kMaxSiblings) {
      found.push_back(&folder);
    }
  });
  return found;
}

/// Returns a sample of the pairs if most of the outputs' names have one, and otherwise none.
FilePairs sample_pairs(const Folder& inputs, const Folder& outputs) {
  constexpr std::size_t kPairs = 5;
  const std::vector<std::string>& names = outputs.images;
  const std::size_t count = std::min(names.size(), kPairs);
  FilePairs pairs;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& name = names[((2 * i) + 1) * names.size() / (2 * count)];
    if (const auto partners = partners_of(name, inputs.images); !partners.empty()) {
      pairs.push_back({inputs.path / *partners[0].name, outputs.path / name});
    }
  }
  return 2 * pairs.size() > count ? pairs : FilePairs();
}

/// "low" and "high" may be classes that number their files alike, and "target" may hold masks.
bool are_targets(const FilePairs& pairs, const Folder& inputs, const Folder& outputs,
                 const std::string& name) {
  if (has_word(name, std::array{"hr", "hq"})) {
    return true;
  }
  return (mentions_restored(name) || appearance_of(pairs[0][1]) != Appearance::mask) &&
         (std::ranges::equal(inputs.images, outputs.images, {}, stem_in, stem_in) ||
          belong_together(pairs));
}

bool holds_pairs(const FolderPair& folders, bool of_depth) {
  const Folder& outputs = *first_filled(*folders.outputs)[0];
  return std::ranges::any_of(first_filled(*folders.inputs), [&](const Folder* inputs) {
    const FilePairs pairs = sample_pairs(*inputs, outputs);
    return !pairs.empty() &&
           (of_depth || are_targets(pairs, *inputs, outputs, folders.outputs->name));
  });
}

/// Cameras often name their colour and depth frames by times that differ, or by other words.
bool are_frames_and_depth(const FolderPair& folders) {
  constexpr std::array kColourFolders = {"rgb", "color", "colour"};
  const auto [inputs, outputs] = folders;
  return (names_an_image_folder(inputs->name) || has_word(inputs->name, kColourFolders)) &&
         10 * std::abs(inputs->total_images - outputs->total_images) <= inputs->total_images;
}

/// Returns a pattern for the folders of all splits and scenes that are named as `example` is, or
/// nothing if they lie at different levels.
std::optional<Path> pattern_of_outputs(const Folder& example, std::span<const FolderPair> all) {
  const auto kind = [](const Folder& folder) {
    return words_of(with_split_marked(folder.name, "*"));
  };
  std::set<std::string_view> folders;
  for (const FolderPair& pair : all) {
    if (kind(*pair.outputs) != kind(example)) {
      continue;
    }
    if (parts_of(pair.outputs->path.native()).size() != parts_of(example.path.native()).size()) {
      return std::nullopt;
    }
    folders.insert(pair.outputs->path.native());
  }
  const Path pattern = path_of(merged_folders(folders));
  return folders.size() > 1 ? pattern / "{}" : pattern;
}

}  // namespace

std::optional<Leftover> find_named_pairs(const Folder& root) {
  constexpr std::size_t kMaxJudgedPairs = 12;
  for (const bool of_depth : {true, false}) {
    const std::vector<FolderPair> all = named_siblings(root, of_depth);
    for (const FolderPair& pair : std::span(all).first(std::min(all.size(), kMaxJudgedPairs))) {
      if (!holds_pairs(pair, of_depth)) {
        if (of_depth && are_frames_and_depth(pair)) {
          return Leftover{
              fmt::format("{} seems to contain depth maps for {}, with different file names",
                          shown(pair.outputs->path, root), shown(pair.inputs->path, root)),
              {}};
        }
        continue;
      }
      Leftover found{fmt::format("each image in {} has a counterpart in {}",
                                 shown(pair.inputs->path, root), shown(pair.outputs->path, root)),
                     {}};
      if (const auto pattern = pattern_of_outputs(*pair.outputs, all)) {
        found.suggestion = (of_depth ? kDepthRole : kTargetRole).remedy(*pattern);
      }
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace dlcache
