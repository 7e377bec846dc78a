// What the transforms that go by labels require of the loaded fields. Each check throws
// std::invalid_argument, or else has the labels loaded into the plans.
#pragma once

#include "transforms/bind_context.hpp"

namespace dlcache {

void require_loaded_boxes(BindContext& context);

/// Requires a target field of this name with `count` values. `parameter` is what named it.
void require_loaded_target(BindContext& context, std::string_view parameter, std::string_view name,
                           std::int64_t count);

/// Refuses clips, for a transform that would treat each frame differently because its boxes differ.
void require_single_frames(const BindContext& context);

}  // namespace dlcache
