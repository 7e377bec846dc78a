// Describes the arrays of a batch. It is decided once, when a loader is made, and is the same for
// every sample.
#pragma once

#include "dlcache/field.hpp"
#include "dlcache/transforms/labels.hpp"

namespace dlcache {

/// One float32 array of planes that RenderKeypoints adds to a batch.
struct KeypointMap {
  enum class Role : std::uint8_t { heatmaps, heatmap_weights, vectors, vector_weights };

  Role role = Role::heatmaps;
  std::string name;
  std::int64_t planes = 0;
};

/// Returns the arrays that the transform adds for poses of this shape. `instances` matters only
/// with identities. Throws std::invalid_argument if the transform does not suit such poses.
std::vector<KeypointMap> list_keypoint_maps(const transforms::RenderKeypoints& t,
                                            std::int64_t instances, std::int64_t parts);

/// Returns the number of parts in a pose. The style dekr adds the centre to the field's points.
std::int64_t count_parts(const transforms::RenderKeypoints& t, const Field& keypoints);

/// One value that each sample gives, and how the values of a batch are put together.
struct Output {
  /// Where in a SamplePlan the value comes from.
  enum class From : std::uint8_t {
    /// It is `images[number]` of the branch.
    image,
    /// It is `labels[number]` of the branch.
    labels,
    /// It is `stored_values[number]`.
    stored,
    /// It is a small, raw value of one size, which is copied straight from the cache.
    column,
    /// It is the row or the window's origin that a view adds.
    location,
    /// These two are rendered from the branch's labels.
    polygons,
    keypoints,
    /// It is the branch's matrix.
    matrix,
    /// These two describe the part of the branch's images that is not PadBatch's padding.
    image_size,
    pixel_mask,
    /// It is `results[number]` of the branch.
    result
  };

  /// The name, dtype and shape that the value has after the transforms.
  Field field;
  From from = From::stored;
  std::size_t branch = 0;
  std::size_t number = 0;
  /// If the batch has this value once for each view, this is the end of its name, such as ".0".
  std::string view_suffix = {};
  /// The field's number in the cache.
  std::size_t stored_number = 0;
  /// For a Callback's result, this names the image field that the result replaces.
  std::string replaces = {};

  /// For a clip, this is the length of the axis for time that the array has after its first.
  std::optional<std::int64_t> frames = std::nullopt;
  /// Whether a sequence's first sample holds the value for all of its frames.
  bool is_track = false;
  /// If the value's first axis is ragged, this names the array of offsets or counts that goes with
  /// it. Otherwise it is empty, and the values are stacked.
  std::string offsets = {};
  /// The number of rows that PadInstances gives each sample's instances.
  std::optional<std::int64_t> padded_instances = std::nullopt;

  /// An image or a mask is rendered in `stored_dtype`. An image's last step is value × scale + bias
  /// for each channel, which the GPU does if the image goes to one.
  DType stored_dtype = DType::uint8;
  std::vector<float> scale = {};
  std::vector<float> bias = {};
  /// If true, the workers do that step in any case, and the GPU gets the finished values.
  bool converts_on_host = false;
  transforms::ConvertBoundingBoxFormat box_options = {};

  /// The parameters of an output that is rendered from labels.
  transforms::RenderPolygons polygon_options = {};
  transforms::RenderKeypoints keypoint_options = {};
  KeypointMap keypoint_map = {};
};

}  // namespace dlcache
