#include "sources/folder_names.hpp"

#include "sources/paths.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kLabelWords = {
    "ann",   "anno", "annos",        "annot",         "annotation", "annotations", "annots",
    "anns",  "gt",   "groundtruth",  "gts",           "label",      "labels",      "mask",
    "masks", "seg",  "segmentation", "segmentations", "segs",       "truth",       "trimaps"};

constexpr std::array kRenderings = {"viz",           "vis",     "visualization", "visualizations",
                                    "visualisation", "overlay", "overlays",      "preview"};

constexpr std::array kDepthWords = {"depth", "depths",    "depthmap",   "depthmaps",
                                    "disp",  "disparity", "disparities"};
constexpr std::array kInputWords = {"input", "inputs", "lr",      "lq",   "low",   "noisy",
                                    "blur",  "blurry", "blurred", "hazy", "rainy", "bicubic"};
constexpr std::array kRestoredWords = {"hr", "hq", "clean", "clear", "sharp"};
constexpr std::array kVagueTargetWords = {"target", "targets", "output", "outputs",
                                          "high",   "gt",      "truth",  "groundtruth"};
/// Unlike "gt", these say that a "depth_masks" or a "clean_labels" holds masks.
constexpr std::array kSureMaskWords = {"mask", "masks", "seg", "segmentation", "label", "labels"};

/// These hold label files too, but say nothing of an image.
constexpr std::array kTableFolders = {"meta", "metadata", "splits", "lists",
                                      "csv",  "csvs",     "json",   "jsons"};

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  bool in_word = false;
  bool after_small = false;
  for (const char letter : name) {
    const bool small = letter >= 'a' && letter <= 'z';
    const bool capital = letter >= 'A' && letter <= 'Z';
    if ((small || capital) && (!in_word || (capital && after_small))) {
      words.emplace_back();
    }
    in_word = small || capital;
    after_small = small;
    if (in_word) {
      words.back() += capital ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
  }
  return words;
}

bool has_word(std::string_view name, std::span<const char* const> words) {
  return std::ranges::any_of(words_of(name),
                             [&](const std::string& word) { return is_among(words, word); });
}

bool names_an_image_folder(std::string_view name) {
  return is_among(kImageFolders, lower_case(std::string(name)));
}

bool names_a_label_folder(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  const auto is_annotation = [](const std::string& word) { return word.starts_with("annotation"); };
  return std::ranges::any_of(words, is_annotation) ||
         (words.size() == 1 &&
          (is_among(kLabelWords, words[0]) || is_among(kTableFolders, words[0])));
}

bool mentions_labels(std::string_view name) { return has_word(name, kLabelWords); }

bool mentions_depth(std::string_view name) {
  return has_word(name, kDepthWords) && !has_word(name, kSureMaskWords);
}

bool mentions_inputs(std::string_view name) { return has_word(name, kInputWords); }

bool mentions_restored(std::string_view name) {
  return has_word(name, kRestoredWords) && !has_word(name, kSureMaskWords);
}

bool mentions_targets(std::string_view name) {
  return mentions_restored(name) || has_word(name, kVagueTargetWords);
}

bool mentions_renderings(std::string_view name) { return has_word(name, kRenderings); }

}  // namespace dlcache
