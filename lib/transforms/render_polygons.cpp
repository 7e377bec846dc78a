#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RenderPolygons> {
  using T = transforms::RenderPolygons;
  static constexpr const char* kName = "RenderPolygons";
  static constexpr const char* kDoc = R"(
Renders the polygons of each instance as a mask.

The batch gets `"instance_masks"`, which has one uint8 plane for each instance. A cell of the
mask is set if its centre is inside the polygon. The loader must load a polygons field. It takes
effect after all other transforms, wherever it is in the list, and cannot be inside
`RandomApply` or `RandomChoice`.

Args:
    stride: The side of one cell in pixels, from 1 to 65535. With 4, the masks are a quarter as
        high and wide as the image.
    merged: If True, the batch gets `"instance_map"` instead, which has one int32 plane for each
        sample. Instances are numbered from 1, and the background is 0. Where instances overlap,
        the smaller one is on top.
    margin: A cell is also set if the polygon is up to this distance above, below or beside its
        centre. It is in pixels, from 0 to `stride`.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("stride", t.stride);
    parameters.keyword_only();
    parameters.optional("merged", t.merged);
    parameters.optional("margin", t.margin);
  }

  static void check(T& t) {
    check_side(t.stride, "stride");
    check_between(t.margin, 0, real(t.stride), "margin");
  }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    if (!context.has(Kind::polygons)) {
      reject("this transform needs polygons, but no polygons field is loaded");
    }
    if (std::ranges::count(context.added_outputs, Output::From::polygons, &Output::from) > 0) {
      reject("this transform can appear only once in the list");
    }
    context.require_one_size();
    context.added_outputs.push_back(
        {.field = t.merged ? fields::mask("instance_map", DType::int32)
                           : fields::array("instance_masks", DType::uint8,
                                           {kRagged, kRagged, kRagged}, true),
         .from = Output::From::polygons,
         .polygon_options = t});
  }
};

template struct Registered<transforms::RenderPolygons>;

}  // namespace dlcache
