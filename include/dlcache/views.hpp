// A view is a Dataset whose samples are windows of another dataset's images, or clips of its
// frames. It can be used wherever a Dataset can. A Loader makes a view's random choices again in
// each epoch, but reading a sample directly always returns the same result.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "dlcache/dataset.hpp"

namespace dlcache {
namespace views {

/// Maps the name of an image or mask field to the value that pads it beyond a scene's edge, in
/// stored units: one number, or one for each band. Other fields are padded with 0.
using Fill = std::map<std::string, std::vector<double>>;

/// Covers each scene with a grid of windows, row by row. The last window of a row or column may
/// extend past the edge. Adds "scene", the scene's index in the dataset, and "origin", the window's
/// top and left in it.
struct Windows {
  /// The size is a height and a width, or one number for both.
  std::vector<std::int64_t> size;
  /// The stride defaults to the size.
  std::vector<std::int64_t> stride = {};
  Fill fill = {};
};

/// Draws windows uniformly from all positions in all scenes. Adds the same fields as Windows.
struct RandomWindows {
  std::vector<std::int64_t> size;
  /// This is the total number of windows, over all scenes.
  std::int64_t count = 0;
  /// A window may extend this many pixels past an edge. If the scene is smaller than the window,
  /// the window always extends past it.
  std::int64_t overhang = 0;
  Fill fill = {};
};

/// Makes clips of frames. All frames of a clip get the same random transforms, and every value
/// gains a first axis for time. Adds "frame", each frame's index in the dataset.
struct Clips {
  std::int64_t length = 8;
  /// Consecutive clips start this many frames apart.
  std::int64_t stride = 1;
  /// The distance between a clip's frames. With several values, each clip uses a random one of
  /// those that fit in its sequence.
  std::vector<std::int64_t> dilation = {1};
  /// Consecutive samples with the same value in this field form a sequence.
  std::string group = "video";
  /// A clip runs backwards with this probability.
  double reverse = 0;
  /// Crops this many pixels off each edge, and moves the crop across the frame during the clip.
  std::int64_t drift = 0;
  /// Names the keypoints or array fields that are stored once for a whole sequence, in its first
  /// sample, with time as their first axis.
  std::vector<std::string> tracks = {};
  /// Skips any sequence that is shorter than a clip. Such a sequence is otherwise an error.
  bool skip_short = false;
};

}  // namespace views

using View = std::variant<views::Windows, views::RandomWindows, views::Clips>;

/// Returns the view. If the dataset already has a field with the name of one that the view adds,
/// the added field gets a prefix, as in "view_scene". Throws std::invalid_argument for invalid
/// options, and an Error that names the sample if one is unsuitable.
Dataset make_view(const Dataset& dataset, View view);

}  // namespace dlcache
