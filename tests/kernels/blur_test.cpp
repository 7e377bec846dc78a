#include "kernels/blur.hpp"

#include <numeric>

#include "kernels/levels.hpp"
#include "support/guarded_image.hpp"

namespace dlcache::test {
namespace {

struct Tap {
  Shift shift;
  double weight;
};

std::int64_t mirrored(std::int64_t at, std::int64_t size) {
  while (size > 1 && (at < 0 || at >= size)) {
    at = at < 0 ? -at : (2 * (size - 1)) - at;
  }
  return size > 1 ? at : 0;
}

std::vector<double> filtered(const Form& form, const std::vector<double>& values,
                             const std::vector<Tap>& taps) {
  const auto channels = static_cast<std::size_t>(form.channels);
  std::vector<double> sums(values.size());
  for (const auto& [shift, weight] : taps) {
    for (std::int64_t i = 0; i < form.height * form.width; ++i) {
      const std::int64_t from =
          (mirrored((i / form.width) + shift.down, form.height) * form.width) +
          mirrored((i % form.width) + shift.across, form.width);
      for (std::size_t c = 0; c < channels; ++c) {
        sums[(static_cast<std::size_t>(i) * channels) + c] +=
            weight * values[(static_cast<std::size_t>(from) * channels) + c];
      }
    }
  }
  return sums;
}

std::vector<Tap> taps_along(Shift step, const std::vector<float>& weights) {
  std::vector<Tap> taps;
  for (int at = -static_cast<int>(weights.size() / 2); const float weight : weights) {
    taps.push_back({{at * step.down, at * step.across}, weight});
    ++at;
  }
  return taps;
}

class Blur : public SimdTest {
 protected:
  std::vector<float> weights(std::int64_t reach) {
    std::vector<float> all(static_cast<std::size_t>((2 * reach) + 1));
    std::ranges::generate(all, [&] { return static_cast<float>(random.uniform()); });
    if (symmetric) {
      std::copy_n(all.rbegin(), reach, all.begin());
    }
    const double sum = std::accumulate(all.begin(), all.end(), 0.0);
    std::ranges::transform(all, all.begin(),
                           [&](float one) { return static_cast<float>(one / sum); });
    return all;
  }

  void expect_blurred(const Form& form, std::int64_t reach_down, std::int64_t reach_across) {
    const GuardedImage source(form, random);
    const GuardedImage target(form, random);
    const std::vector<float> down = weights(reach_down);
    const std::vector<float> across = weights(reach_across);
    blur(source.view(), down, across, target.canvas());
    const auto tall = filtered(form, source.values(), taps_along({1, 0}, down));
    EXPECT_LE(target.error(filtered(form, tall, taps_along({0, 1}, across))),
              target.rounding() + (form.dtype == DType::uint8 ? 0.05 : 0))
        << form << " with " << down.size() << "×" << across.size() << " weights";
  }

  void expect_averaged(const Form& form, std::int64_t count, std::int64_t reach) {
    const GuardedImage source(form, random);
    const GuardedImage target(form, random);
    const auto step = [&] { return static_cast<int>(random.below((2 * reach) + 1) - reach); };
    std::vector<Shift> shifts;
    std::vector<Tap> taps;
    while (std::ssize(shifts) < count) {
      shifts.push_back({step(), step()});
      taps.push_back({shifts.back(), 1 / static_cast<double>(count)});
    }
    average_shifts(source.view(), shifts, target.canvas());
    EXPECT_LE(target.error(filtered(form, source.values(), taps)), target.rounding())
        << form << " with " << count << " shifts";
  }

  bool symmetric = true;
  Random random{4};
};

INSTANTIATE_TEST_SUITE_P(Simd, Blur, SimdTest::targets(), SimdTest::name);

TEST_P(Blur, WeighsTheNeighboursOfEveryTypeOfPixel) {
  for (const Form& form : assorted_forms()) {
    const std::int64_t down = random.below(4);
    symmetric = random.below(4) > 0;
    expect_blurred(form, down, random.below(4));
  }
}

TEST_P(Blur, WeighsBytesAtEveryReach) {
  for (std::int64_t reach = 0; reach < 9; ++reach) {
    expect_blurred({DType::uint8, 20, 25, 3}, reach, 8 - reach);
  }
}

TEST_P(Blur, StaysWithinOneLevelWhenOuterWeightsAreTiny) {
  const Form form{DType::uint8, 12, 40, 3};
  const GuardedImage source(form, random);
  const GuardedImage target(form, random);
  for (const std::vector<float>& both :
       {std::vector{0.0F, 1.0F, 0.0F},
        {0.0004F, 0.9992F, 0.0004F},
        {1e-9F, 0.00048F, 0.1F, 0.79904F, 0.1F, 0.00048F, 1e-9F}}) {
    blur(source.view(), both, both, target.canvas());
    const auto tall = filtered(form, source.values(), taps_along({1, 0}, both));
    EXPECT_LT(target.error(filtered(form, tall, taps_along({0, 1}, both))), 1) << both.size();
  }
}

TEST_P(Blur, MirrorsAsOftenAsLongFiltersNeed) {
  expect_blurred({DType::uint8, 4, 22, 3}, 12, 36);
  expect_blurred({DType::uint8, 4, 22, 3}, 30, 90);
  expect_averaged({DType::uint8, 4, 40, 3}, 5, 300);
}

TEST_P(Blur, AveragesShiftsOfEveryTypeOfPixel) {
  for (const Form& form : assorted_forms()) {
    expect_averaged(form, 1 + random.below(9), 3);
  }
}

TEST_P(Blur, AveragesUpTo255Shifts) {
  for (const std::int64_t count : {1, 2, 3, 16, 17, 128, 129, 255}) {
    expect_averaged({DType::uint8, 3, 40, 3}, count, 5);
  }
}

TEST_P(Blur, LeavesAFlatImageAsItIs) {
  const Form form{DType::uint8, 2, 30, 3};
  const GuardedImage source(form, random);
  const GuardedImage target(form, random);
  fill_pixels(source.canvas(), std::array{0.0F, 114.0F, 255.0F});
  for (std::int64_t reach = 0; reach < 30; ++reach) {
    const std::vector<float> both = weights(reach);
    blur(source.view(), both, both, target.canvas());
    ASSERT_EQ(target.error(source.values()), 0) << reach;
  }
  for (std::size_t count = 1; count < 256; ++count) {
    average_shifts(source.view(), std::vector(count, Shift{1, 1}), target.canvas());
    ASSERT_EQ(target.error(source.values()), 0) << count;
  }
}

}  // namespace
}  // namespace dlcache::test
