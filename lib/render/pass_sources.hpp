// Walks the inputs of a pass.
#pragma once

#include <functional>

#include "plan/image_plan.hpp"

namespace dlcache {

/// Gets a source, the pass that reads it, and rows and columns that hold all that the pass reads.
using SourceVisitor = std::function<void(const PixelSource&, const ImagePass&, Slice, Slice)>;

/// Visits the sources of a pass, and those of all passes that it needs.
void for_each_source(const ImagePass& pass, const SourceVisitor& visit);

}  // namespace dlcache
