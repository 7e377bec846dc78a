#include "kernels/sharpen.hpp"

#include "plain_image.hpp"

namespace dlcache::test {
namespace {

class Sharpen : public SimdTest {
 protected:
  void expect_sharpened(const Form& form, float centre, float outer, bool keeps_border) {
    const GuardedImage source(form, random);
    const GuardedImage target(form, random);
    const PlainImage plain{form, source.values()};
    const auto run = [&] { sharpen(source.view(), centre, outer, keeps_border, target.canvas()); };
    run();
    const auto expected = tabulate(form, [&](std::int64_t x, std::int64_t y, std::int64_t c) {
      double sum = 0;
      for (std::int64_t i = 0; i < 9; ++i) {
        sum += (i == 4 ? centre : outer) * plain.mirrored(x + (i % 3) - 1, y + (i / 3) - 1, c);
      }
      const bool border = x == 0 || y == 0 || x == form.width - 1 || y == form.height - 1;
      return border && keeps_border ? plain.mirrored(x, y, c) : sum;
    });
    EXPECT_LE(target.error(expected), target.rounding() + (form.dtype == DType::uint8 ? 0.12 : 0))
        << form << " with " << centre << " and " << outer;
    EXPECT_TRUE(same_on_best_target(GetParam(), target, run)) << form;
  }

  Random random{8};
};

INSTANTIATE_TEST_SUITE_P(Simd, Sharpen, SimdTest::targets(), SimdTest::name);

TEST_P(Sharpen, WeighsTheNeighboursOfEveryTypeOfPixel) {
  for (const Form& form : assorted_forms()) {
    const auto outer = static_cast<float>(random.uniform(-0.5, 0.125));
    const auto gain = static_cast<float>(random.uniform(0.5, 1.2));
    expect_sharpened(form, gain - (8 * outer), outer, random.below(2) == 0);
  }
}

TEST_P(Sharpen, ClipsBytesUnderAnyWeights) {
  for (const auto& [centre, outer] :
       {std::pair{9.0F, -1.0F}, {15.9F, -1.0F}, {-7.0F, 1.0F}, {25.0F, -3.0F}, {20.0F, 0.0F}}) {
    expect_sharpened({DType::uint8, 9, 50, 3}, centre, outer, false);
  }
}

TEST_P(Sharpen, SpreadsANanOnlyWhereItHasWeight) {
  const GuardedImage source({DType::float32, 7, 7, 1}, random);
  const GuardedImage target({DType::float32, 7, 7, 1}, random);
  source.canvas().row<float>(3)[3] = NAN;
  const auto nans = [&](float centre, float outer) {
    sharpen(source.view(), centre, outer, false, target.canvas());
    return std::ranges::count_if(target.values(), [](double value) { return std::isnan(value); });
  };
  EXPECT_EQ(nans(1, 0), 1);
  EXPECT_EQ(nans(0, 0.125), 8);
}

}  // namespace
}  // namespace dlcache::test
