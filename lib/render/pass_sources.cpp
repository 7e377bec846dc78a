#include "render/pass_sources.hpp"

#include "render/axis_taps.hpp"
#include "render/layers.hpp"

namespace dlcache {
namespace {

/// Returns the other image that an operation reads, or null.
const ImagePass* other_image(const PixelOp& op) {
  return std::visit(
      [](const auto& own) -> const ImagePass* {
        if constexpr (requires { own.other; }) {
          return own.other.get();
        } else {
          return nullptr;
        }
      },
      op);
}

}  // namespace

void for_each_source(const ImagePass& pass, const SourceVisitor& visit) {
  const auto follow = [&](const PixelSource& source, Slice rows, Slice columns) {
    visit(source, pass, rows, columns);
    if (source.earlier) {
      for_each_source(*source.earlier, visit);
    }
  };
  if (const auto& geometry = pass.separable) {
    follow(geometry->source, source_bounds(geometry->y), source_bounds(geometry->x));
  }
  for (const Layer& layer : pass.layers) {
    if (const auto seen = find_footprint(layer, pass)) {
      follow(layer.source, seen->source_rows, seen->source_columns);
    }
  }
  for (const PlannedOp& planned : pass.ops) {
    if (const ImagePass* other = other_image(planned.op)) {
      for_each_source(*other, visit);
    }
  }
}

}  // namespace dlcache
