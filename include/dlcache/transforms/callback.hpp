// A Callback runs a function of your own at its position in the list of transforms. The transforms
// before it are fused as usual, and so are those after it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "dlcache/array.hpp"

namespace dlcache::transforms {

/// Takes a sample's values, its index in the dataset, and a seed that depends only on the loader's
/// seed and the sample's position. It returns the values that it has changed, as dense arrays in C
/// order, with images as H×W×C. The loader's workers call it concurrently, and any exception is
/// thrown when the batch is asked for.
using SampleFunction = std::function<Sample(const Sample&, std::int64_t index, std::uint64_t seed)>;

/// A configuration cannot store the function, so `Loader::from_config` rejects this transform.
struct Callback {
  SampleFunction function;
  /// The loader's statistics and messages call the function by this name.
  std::string label = "Callback";
  /// If true, the function also receives the masks, dense fields and labels, and must move them
  /// with the pixels. It must keep their dtypes, and receives masks in their stored dtype. If
  /// false, it receives only the images, and must keep their sizes.
  bool moves_pixels = true;
  /// If true, the function receives the images as C×H×W.
  bool channels_first = false;
  /// The dtype and the number of channels of each image that the function returns. If these are
  /// empty, each image must keep its dtype and channels.
  std::vector<DType> dtypes = {};
  std::vector<std::int64_t> channels = {};
  /// If this is not empty, the function returns arrays of these dtypes, named "result_0" and so on,
  /// which a batch has in place of the images. No transform can follow.
  std::vector<DType> results = {};
};

}  // namespace dlcache::transforms
