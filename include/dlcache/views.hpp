// A view is a Dataset whose samples are windows of another's images, or clips of its frames. It can
// be used wherever a Dataset can. A Loader draws a view's random choices anew in each epoch, but
// reading a sample directly always gives the same result.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "dlcache/dataset.hpp"

namespace dlcache {
namespace views {

/// Maps the name of an image or mask field to its value beyond a scene's edge, in stored units: one
/// number, or one for each band. A field that is not named is filled with 0.
using Fill = std::map<std::string, std::vector<double>>;

/// Covers each scene with a grid of windows, row by row. The last of a row or column may overhang.
/// Adds "scene", the scene's index in the dataset, and "origin", the window's top and left in it.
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
  /// A window may reach this many pixels past an edge. It always overhangs a smaller scene.
  std::int64_t overhang = 0;
  Fill fill = {};
};

/// Makes clips of frames. All frames of a clip get the same random transforms, and every value
/// gains a first axis for time. Adds "frame", each frame's index in the dataset.
struct Clips {
  std::int64_t length = 8;
  /// Consecutive clips start this many frames apart.
  std::int64_t stride = 1;
  /// A clip's frames are this far apart. One value is drawn from those that fit in the sequence.
  std::vector<std::int64_t> dilation = {1};
  /// Consecutive samples with the same value in this field form a sequence.
  std::string group = "video";
  /// A clip runs backwards with this probability.
  double reverse = 0;
  /// Crops this many pixels off each edge, and moves the crop across the frame during the clip.
  std::int64_t drift = 0;
  /// Names keypoints or arrays that a sequence's first sample holds for all frames, time first.
  std::vector<std::string> tracks = {};
  /// Leaves out a sequence that is shorter than a clip, which is otherwise an error.
  bool skip_short = false;
};

}  // namespace views

using View = std::variant<views::Windows, views::RandomWindows, views::Clips>;

/// Returns the view. If an added field's name is taken, it gets a prefix, as in "view_scene".
/// Throws std::invalid_argument for wrong options, and an Error naming any unsuitable sample.
Dataset make_view(const Dataset& dataset, View view);

}  // namespace dlcache
