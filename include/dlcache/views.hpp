// Datasets whose samples are windows of another's images, or clips of its frames. A view stands
// wherever a Dataset does. What it draws at random, a Loader draws anew in each epoch; reading a
// sample directly always gives the same.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "dlcache/dataset.hpp"

namespace dlcache {
namespace views {

/// By the name of an image or a mask, its stored value beyond a scene's edge: one number, or one
/// for each band. Any other has 0.
using Fill = std::map<std::string, std::vector<double>>;

/// A grid of windows that covers each scene, row by row; the last of a row or column may overhang.
/// Adds "scene", its index in the dataset, and "origin", the window's top and left in it.
struct Windows {
  /// Height and width, or one number for both.
  std::vector<std::int64_t> size;
  /// Empty, it is the size.
  std::vector<std::int64_t> stride = {};
  Fill fill = {};
};

/// Windows anywhere, with every place in every scene equally likely. Adds the same two fields.
struct RandomWindows {
  std::vector<std::int64_t> size;
  /// Over all scenes.
  std::int64_t count = 0;
  /// How far a window may reach past an edge. A scene that is smaller than it is always overhung.
  std::int64_t overhang = 0;
  Fill fill = {};
};

/// Runs of frames, with one draw of the transforms for all. Every value gains a first axis for
/// time. Adds "frame", each frame's index in the dataset.
struct Clips {
  std::int64_t length = 8;
  /// Frames from the start of one clip to that of the next.
  std::int64_t stride = 1;
  /// Frames from one of a clip to the next. One is drawn, from those that fit in the sequence.
  std::vector<std::int64_t> dilation = {1};
  /// A sequence is a run of samples with one value in this field.
  std::string group = "video";
  /// The probability that a clip runs backwards.
  double reverse = 0;
  /// Takes this many pixels off each edge, and lets what is left glide within the frame.
  std::int64_t drift = 0;
  /// Keypoints or arrays that a sequence's first sample holds for all its frames, time first.
  std::vector<std::string> tracks = {};
  /// Leaves out a sequence that is shorter than a clip, which is otherwise an error.
  bool skip_short = false;
};

}  // namespace views

using View = std::variant<views::Windows, views::RandomWindows, views::Clips>;

/// A field that it adds is named "view_scene" and so on if the dataset has one of that name. Throws
/// std::invalid_argument for wrong options, and Error, by name, for data that does not suit.
Dataset make_view(const Dataset& dataset, View view);

}  // namespace dlcache
