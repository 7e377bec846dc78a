// Views as JSON.
#pragma once

#include "base/json.hpp"
#include "dlcache/views.hpp"

namespace dlcache {

/// From a mapping's description, or the like.
View view_from_json(const Json& json);

}  // namespace dlcache
