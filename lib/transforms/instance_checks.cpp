#include "transforms/instance_checks.hpp"

namespace dlcache {

void require_loaded_boxes(BindContext& context) {
  if (!context.has(Kind::boxes)) {
    reject("this transform needs boxes, but no boxes field is loaded");
  }
  context.changes_labels = true;
}

void require_loaded_target(BindContext& context, std::string_view parameter, std::string_view name,
                           std::int64_t count) {
  const Field* field = context.find(name);
  if (field == nullptr || field->kind != Kind::target || field->per_instance ||
      field->shape.size() != 1 || field->shape[0] != count) {
    reject("{} must name a loaded Target field with {} values, but {} is not such a field",
           parameter, count, quote(name));
  }
  context.changes_labels = true;
}

void require_single_frames(const BindContext& context) {
  if (context.frames() > 1) {
    reject(
        "this transform cannot be used on clips. It depends on each image's boxes, so it would "
        "treat the frames of a clip differently");
  }
}

}  // namespace dlcache
