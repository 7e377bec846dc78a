#include "transforms/instance_checks.hpp"

namespace dlcache {

void require_loaded_boxes(BindContext& context) {
  if (!context.has(Kind::boxes)) {
    reject("it needs boxes, and none of the loaded fields has any");
  }
  context.changes_labels = true;
}

void require_loaded_target(BindContext& context, std::string_view parameter, std::string_view name,
                           std::int64_t count) {
  const Field* field = context.find(name);
  if (field == nullptr || field->kind != Kind::target || field->per_instance ||
      field->shape.size() != 1 || field->shape[0] != count) {
    reject("{} must name a loaded Target of {} values, and {} is not one", parameter, count,
           quote(name));
  }
  context.changes_labels = true;
}

void require_single_frames(const BindContext& context) {
  if (context.frames() > 1) {
    reject("it chooses by each image's boxes, so it would not treat the frames of a clip alike");
  }
}

}  // namespace dlcache
