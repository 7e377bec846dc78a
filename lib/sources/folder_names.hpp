// Guesses what a folder holds from its name. That is only a hint, beside the files' own evidence.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

namespace dlcache {

inline constexpr std::array kImageFolders = {"images", "image",   "imgs",
                                             "img",    "img_dir", "jpegimages"};

/// Returns a name's runs of letters, in lower case. A capital after a small letter starts a word.
std::vector<std::string> words_of(std::string_view name);

/// Returns whether one of the name's words is in `words`, which must be in lower case.
bool has_word(std::string_view name, std::span<const char* const> words);

/// Returns whether this is a usual name for a folder of images, such as "img" or "JPEGImages".
bool names_an_image_folder(std::string_view name);

/// Returns whether this is a usual name for a folder of labels, such as "annotations" or "meta".
bool names_a_label_folder(std::string_view name);

/// Returns whether a word of the name means labels or masks, as in "train_masks" or "gtFine".
bool mentions_labels(std::string_view name);

/// Returns whether a word of the name means depth maps, as in "sync_depth", and none means masks.
bool mentions_depth(std::string_view name);

/// Returns whether a word of the name means images to restore, such as "LR" or "noisy".
bool mentions_inputs(std::string_view name);

/// Returns whether a word of the name means restored images, such as "HR" or "clean", and none
/// means masks.
bool mentions_restored(std::string_view name);

/// Returns whether a word of the name may mean restored images. "target" and "gt" may mean masks.
bool mentions_targets(std::string_view name);

/// Returns whether a word of the name means visualisations of labels, such as "viz" or "overlay".
bool mentions_renderings(std::string_view name);

}  // namespace dlcache
