#include "render/keypoint_maps.hpp"

#include "base/arrays.hpp"
#include "bindings.hpp"
#include "transforms/catalog.hpp"

namespace dlcache::python {
namespace {

template <typename T, std::size_t kAxes>
using Input = nb::ndarray<const T, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;

/// The arrays are a batch of Poses, and the transform has a size.
nb::dict render_keypoints(std::string_view json, const Input<float, 4>& points,
                          const Input<float, 2>& areas, const Input<std::int64_t, 2>& identities) {
  const auto t =
      std::get<transforms::RenderKeypoints>(transform_from_json(parse_json(json, "the transform")));
  const std::size_t instances = points.shape(1);
  const std::size_t count = instances * points.shape(2);
  if (t.size.empty() || points.shape(3) != 3 || areas.size() != points.shape(0) * instances ||
      identities.size() != areas.size()) {
    reject(
        "rendering keypoint maps needs a size, and each instance needs keypoints, an area and an "
        "identity");
  }
  const std::int64_t* lengths = points.shape_ptr();
  nb::dict arrays;
  for (const KeypointMap& map : list_keypoint_maps(t, lengths[1], lengths[2])) {
    const Array array = make_array(DType::float32, {lengths[0], map.planes, t.size[0], t.size[1]});
    without_gil([&] {
      auto* out = reinterpret_cast<float*>(array.data.get());
      for (std::size_t i = 0; i < points.shape(0); ++i, out += array.strides[0]) {
        const auto* first = reinterpret_cast<const Keypoint*>(points.data()) + (i * count);
        const Poses poses{
            {first, first + count},
            lengths[1],
            lengths[2],
            {areas.data() + (i * instances), areas.data() + ((i + 1) * instances)},
            {identities.data() + (i * instances), identities.data() + ((i + 1) * instances)}};
        render_keypoint_map(t, map, poses, {out, t.size[0], t.size[1]});
      }
    });
    arrays[map.name.c_str()] = to_numpy(array);
  }
  return arrays;
}

}  // namespace

void bind_keypoint_maps(nb::module_& module) { module.def("render_keypoints", render_keypoints); }

}  // namespace dlcache::python
