#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "augment/traits.hpp"
#include "kernels/levels.hpp"

namespace dlcache {

template <>
struct Names<transforms::Equalization> {
  static constexpr std::array kAll = {"pillow", "opencv"};
};

template <>
struct TransformTraits<transforms::RandomEqualize> {
  using T = transforms::RandomEqualize;
  static constexpr const char* kName = "RandomEqualize";

  static void walk(Members& members, T& t) {
    members("p", t.p);
    members("method", t.method);
  }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](Plan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add({Effect::Reach::histogram,
                  [t](Surface& image) { equalize(image.canvas(), t.method); }});
      }
    };
  }

  static void equalize(const Canvas& image, transforms::Equalization method) {
    std::vector<LevelCounts> counts(static_cast<std::size_t>(image.channels));
    std::vector<LevelTable> tables(counts.size());
    count_levels(image.view(), counts);
    std::ranges::transform(counts, tables.begin(),
                           [&](const LevelCounts& channel) { return table_of(channel, method); });
    look_up_levels(image, tables);
  }

 private:
  /// Pillow leaves the brightest level out of the total, and OpenCV the darkest.
  static LevelTable table_of(const LevelCounts& counts, transforms::Equalization method) {
    const bool pillow = method == transforms::Equalization::pillow;
    const auto occurs = [](std::uint64_t count) { return count > 0; };
    const std::uint64_t end = pillow ? *std::ranges::find_if(counts.rbegin(), counts.rend(), occurs)
                                     : *std::ranges::find_if(counts, occurs);
    const std::uint64_t total =
        std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}) - end;
    const std::uint64_t step = total / 255;
    LevelTable table = {};
    std::uint64_t below = 0;
    for (std::size_t level = 0; level < table.size(); below += counts[level++]) {
      std::uint64_t result = level;
      if (pillow && step > 0) {
        result = (below + (step / 2)) / step;
      } else if (!pillow && total > 0) {
        const auto reached = static_cast<float>(std::max(below + counts[level], end) - end);
        result = static_cast<std::uint64_t>(std::rint(reached * (255 / static_cast<float>(total))));
      }
      table[level] = static_cast<std::uint8_t>(std::min<std::uint64_t>(result, 255));
    }
    return table;
  }
};

}  // namespace dlcache
