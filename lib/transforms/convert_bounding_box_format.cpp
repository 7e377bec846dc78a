
#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::BoundingBoxFormat> {
  static constexpr std::array kAll = {"xyxy", "xywh", "cxcywh"};
};

template <>
struct TransformTraits<transforms::ConvertBoundingBoxFormat> {
  using T = transforms::ConvertBoundingBoxFormat;
  static constexpr const char* kName = "ConvertBoundingBoxFormat";
  static constexpr const char* kDoc = R"(
Sets the format of the boxes in a batch.

It matches torchvision's `ConvertBoundingBoxFormat`, and adds `normalize`. The loader must load
a boxes field. It takes effect after all other transforms, wherever it is in the list, and
cannot be inside `RandomApply` or `RandomChoice`.

Args:
    format: `"xyxy"` for two corners, `"xywh"` for the top left corner and the size, or
        `"cxcywh"` for the centre and the size. torchvision's `BoundingBoxFormat` is accepted
        too.
    normalize: If True, coordinates are divided by the width and height of the box's own image,
        not counting the padding that `PadBatch` adds.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("format", t.format);
    parameters.keyword_only();
    parameters.optional("normalize", t.normalize);
  }

  static void check(T& /*t*/) {}

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    require_loaded_boxes(context);
    if (t.normalize) {
      context.images();
    }
    context.box_format = t;
  }
};

template struct Registered<transforms::ConvertBoundingBoxFormat>;

}  // namespace dlcache
