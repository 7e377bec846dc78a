#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RenderPolygons> {
  using T = transforms::RenderPolygons;
  static constexpr const char* kName = "RenderPolygons";
  static constexpr const char* kDoc = R"(
Adds "instance_masks": a uint8 plane for each instance, in cells of `stride` pixels a side.

`merged` adds "instance_map" instead: one int32 plane of instance numbers from 1, with the
smaller instances on top. A cell counts if its centre is inside the polygon, or at most `margin`
pixels above, below or beside it.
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
      reject("it needs polygons, and none of the loaded fields has any");
    }
    if (std::ranges::count(context.added_outputs, Output::From::polygons, &Output::from) > 0) {
      reject("it can be given only once");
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
