
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::CLAHE> {
  using T = transforms::CLAHE;
  static constexpr const char* kName = "CLAHE";
  static constexpr const char* kDoc = R"(
Equalises the lightness in a grid of tiles, with probability `p`.

The contrast limit is drawn from `clip_limit`, where one number means from 1 to that number.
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
