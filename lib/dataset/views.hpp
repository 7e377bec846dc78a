// Reads a view's options from JSON.
#pragma once

#include "base/json.hpp"
#include "dlcache/views.hpp"

namespace dlcache {

/// Takes JSON in the form of `ViewMapping::description`.
View view_from_json(const Json& json);

}  // namespace dlcache
