#include "render/bending.hpp"

#include <algorithm>
#include <cmath>

#include "base/per_thread.hpp"
#include "kernels/remap.hpp"
#include "kernels/resample.hpp"
#include "render/layers.hpp"

namespace dlcache {
namespace {

/// Fills the taps of one axis of a separable mesh. Returns false if a pixel lands outside the
/// image.
bool mesh_taps(const ops::Remap& op, double Point::* axis, std::int64_t size, Taps& taps) {
  taps.reset(static_cast<std::size_t>(size), 2);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const double centre = static_cast<double>(i) + 0.5;
    const double shown = op.mesh->to_input({centre, centre}).*axis;
    if (std::isnan(shown) || shown < 0 || shown >= real(size)) {
      return false;
    }
    const double place = op.bilinear ? std::clamp(shown - 0.5, 0.0, real(size - 1)) : shown;
    taps.first[i] = static_cast<std::int32_t>(place);
    const auto share = static_cast<float>(op.bilinear ? place - taps.first[i] : 0);
    taps.count[i] = share > 0 ? 2 : 1;
    taps.table[2 * i] = 1 - share;
    taps.table[(2 * i) + 1] = share;
  }
  return true;
}

}  // namespace

void bend_pixels(const ops::Remap& op, const PixelView& source, const Canvas& target) {
  struct Scratch {
    Taps rows, columns;
  };
  auto& [rows, columns] = per_thread<Scratch>();
  const Mesh& mesh = *op.mesh;
  // The separable kernel is several times as fast.
  if (mesh.is_separable && mesh_taps(op, &Point::y, source.height, rows) &&
      mesh_taps(op, &Point::x, source.width, columns)) {
    resample(source, rows, columns, target_of(target));
  } else {
    remap(source, {mesh.xs, mesh.ys, mesh.dx, mesh.dy}, op.bilinear, op.fill, target);
  }
}

}  // namespace dlcache
