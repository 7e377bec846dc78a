
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::CLAHE> {
  using T = transforms::CLAHE;
  static constexpr const char* kName = "CLAHE";
  static constexpr const char* kDoc = R"(
Applies contrast-limited adaptive histogram equalisation, with probability `p`.

It equalises the lightness in each tile of a grid, and matches Albumentations' `CLAHE`. It needs
images that are stored as uint8 with 1 or 3 channels, and must come before `Normalize`.

Args:
    clip_limit: The `(min, max)` range of the contrast limit, within 0.001 to 1e6. One number
        `c` means `(1, c)`.
    tile_grid_size: The number of tiles across and the number of tiles down, each from 1 to 256.
    p: The probability of applying the transform, from 0 to 1.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("clip_limit", t.clip_limit);
    parameters.optional("tile_grid_size", t.tile_grid_size);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    if (t.clip_limit.size() == 1) {
      t.clip_limit.insert(t.clip_limit.begin(), 1);
    }
    check_interval(t.clip_limit, 1e-3, 1e6, "clip_limit");
    for (const std::int64_t tiles : t.tile_grid_size) {
      check_range(tiles, 1, 256, "tile_grid_size");
    }
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(ops::EqualizeTiles{static_cast<float>(draw_from(t.clip_limit, random)),
                                    static_cast<int>(t.tile_grid_size[1]),
                                    static_cast<int>(t.tile_grid_size[0])});
      }
    };
  }
};

template struct Registered<transforms::CLAHE>;

}  // namespace dlcache
