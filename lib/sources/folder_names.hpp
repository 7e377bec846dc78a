// What a folder's name suggests that it holds. A name is only a hint beside the files' own
// evidence.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

namespace dlcache {

inline constexpr std::array kImageFolders = {"images", "image",   "imgs",
                                             "img",    "img_dir", "jpegimages"};

/// The runs of letters in a name, in lower case. A capital after a small letter starts a new word.
std::vector<std::string> words_of(std::string_view name);

/// Whether one of the name's words is among these, which are in lower case.
bool has_word(std::string_view name, std::span<const char* const> words);

/// Such as "images", "img" or "JPEGImages".
bool names_an_image_folder(std::string_view name);

/// Such as "annotations", "labels" or "meta".
bool names_a_label_folder(std::string_view name);

/// Whether a word of the name stands for labels or masks, as in "train_masks", "gtFine" or
/// "SegmentationClass".
bool mentions_labels(std::string_view name);

/// Whether a word of the name is one for pictures of labels that are made for looking at.
bool mentions_renderings(std::string_view name);

}  // namespace dlcache
