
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
Gives a batch's boxes as "xyxy", "xywh" or "cxcywh". It runs last, wherever it is listed.

`normalize` divides by the width and height of each box's image, without what `PadBatch` adds.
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
