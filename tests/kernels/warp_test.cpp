#include "kernels/warp.hpp"

#include <numbers>

#include "kernels/warp_cubic.hpp"
#include "plain_image.hpp"

namespace dlcache::test {
namespace {

using Matrix = std::array<double, 9>;

/// Turns and shrinks about the two images' centres.
Matrix turned(double angle, double shrink, const Form& from, const Form& to) {
  const double cos = shrink * std::cos(angle);
  const double sin = shrink * std::sin(angle);
  const auto half = [](std::int64_t size) { return static_cast<double>(size) / 2; };
  return {cos, -sin, half(from.width) - (cos * half(to.width)) + (sin * half(to.height)),
          sin, cos,  half(from.height) - (sin * half(to.width)) - (cos * half(to.height)),
          0,   0,    1};
}

std::vector<Slice> whole_rows(const Form& form) {
  return {static_cast<std::size_t>(form.height), Slice{0, form.width}};
}

class Warp : public SimdTest {
 protected:
  /// The largest error. With `exact`, every pixel must equal the one that its centre falls in.
  double error(const Form& from, const Form& to, const Matrix& m, bool bilinear,
               const std::vector<Slice>& spans, bool exact = false) {
    const GuardedImage source(from, random);
    const GuardedImage target(to, random);
    const PlainImage reference{from, source.values()};
    std::vector<double> expected = target.values();
    warp(source.view(), m, bilinear, spans, target.canvas());
    const std::vector<double> actual = target.values();
    for (std::int64_t y = 0; const Slice span : spans) {
      for (std::int64_t x = span.start; x < span.stop; ++x) {
        const auto row = [&](std::size_t at) {
          return (m[at] * (static_cast<double>(x) + 0.5)) +
                 (m[at + 1] * (static_cast<double>(y) + 0.5)) + m[at + 2];
        };
        const double u = row(0) / row(6);
        const double v = row(3) / row(6);
        for (std::int64_t c = 0; c < to.channels; ++c) {
          const auto i = static_cast<std::size_t>((((y * to.width) + x) * to.channels) + c);
          if (bilinear && !exact) {
            expected[i] = reference.bilinear(u, v, c);
          } else {
            expected[i] =
                !exact && PlainImage::on_an_edge(u, v) ? actual[i] : reference.nearest(u, v, c);
          }
        }
      }
      ++y;
    }
    return target.error(expected);
  }

  void expect_close(const Form& from, const Form& to, const Matrix& m,
                    const std::vector<Slice>& spans) {
    const double integers = from.dtype == DType::uint8 ? 1.55 : 0.55;
    EXPECT_LE(error(from, to, m, true, spans), from.dtype == DType::float32 ? 0.001 : integers)
        << from << " to " << to;
    EXPECT_EQ(error(from, to, m, false, spans), 0) << from << " to " << to;
  }

  Random random{3};
};

INSTANTIATE_TEST_SUITE_P(Simd, Warp, SimdTest::targets(), SimdTest::name);

TEST_P(Warp, RepeatsTheEdgesOfSmallSourcesOfEveryType) {
  for (const Form& from : assorted_forms()) {
    const Form to{from.dtype, 1 + random.below(4), 1 + random.below(40), from.channels};
    const double angle = random.uniform(-0.3, 0.3);
    expect_close(from, to, turned(angle, random.uniform(0.3, 4), from, to), whole_rows(to));
  }
}

TEST_P(Warp, WritesItsSpansAndNothingElse) {
  using enum DType;
  for (const auto& [dtype, channels] : {std::pair{uint8, 1},
                                        {uint8, 2},
                                        {uint8, 3},
                                        {uint8, 4},
                                        {uint8, 5},
                                        {uint16, 1},
                                        {int16, 3},
                                        {uint16, 13},
                                        {float32, 3}}) {
    const Form from{dtype, 110, 140, channels};
    const Form to{dtype, 70, 150, channels};
    std::vector<Slice> spans = whole_rows(to);
    for (Slice& span : spans) {
      span = {random.below(90), 60 + random.below(91)};
    }
    const double angle = random.uniform(0, 7);
    expect_close(from, to, turned(angle, random.uniform(0.5, 1.2), from, to), spans);
  }
}

TEST_P(Warp, FollowsAPerspectiveUpToItsHorizon) {
  const Form from{DType::uint8, 90, 120, 3};
  const Form to{DType::uint8, 40, 140, 3};
  expect_close(from, to, {0.9, 0.1, 3, -0.1, 1.1, 9, 0.002, -0.003, 1}, whole_rows(to));
  // The last row of this one is 0 where x + y = 150.
  std::vector<Slice> spans = whole_rows(to);
  for (std::int64_t y = 0; Slice& span : spans) {
    span.stop = std::min(to.width, 149 - y++);
  }
  expect_close(from, to, {0.2, 0, 1, 0, 0.6, 2, -0.01, -0.01, 1.5}, spans);
}

TEST_P(Warp, CopiesExactlyUnderQuarterTurnsFlipsAndWholeShifts) {
  for (const Form& from : {Form{DType::uint8, 36, 70, 3}, Form{DType::uint8, 36, 70, 1},
                           Form{DType::int16, 6, 8, 2}, Form{DType::float32, 6, 8, 3}}) {
    for (int i = 0; i < 8; ++i) {
      Matrix m = turned(i * std::numbers::pi / 2, 1, from, from);
      if (i >= 4) {
        m = {-m[0], -m[1], static_cast<double>(from.width) + 3 - m[2], m[3], m[4], m[5] - 2, 0,
             0,     1};
      }
      for (const bool bilinear : {false, true}) {
        EXPECT_EQ(error(from, from, m, bilinear, whole_rows(from), true), 0) << from << ", " << i;
      }
    }
  }
}

TEST_P(Warp, TakesTheLaterPixelWhenACentreFallsOnAnEdge) {
  const Form to{DType::uint8, 5, 70, 1};
  EXPECT_EQ(error({DType::uint8, 10, 140, 1}, to, {2, 0, 0, 0, 2, 0, 0, 0, 1}, false,
                  whole_rows(to), true),
            0);
}

TEST_P(Warp, StaysPreciseAtTheFarEndOfALongSource) {
  const Form to{DType::uint8, 4, 100, 1};
  const Form wide{DType::uint8, 2, 65535, 1};
  expect_close(wide, to, {1.37, 0.01, 65400.3, 0.01, 0.4, 0, 0, 0, 1}, whole_rows(to));
  expect_close(wide, to, {655.3, 0, 0.1, 0, 0.5, 0, 0, 0, 1}, whole_rows(to));
  expect_close({DType::uint8, 65535, 1, 1}, to, {0, 0, 0.3, 1.37, 0.01, 65400.3, 0, 0, 1},
               whole_rows(to));
}

TEST_P(Warp, ReachesPixelsMoreThanFourGibibytesIntoASource) {
  constexpr std::int64_t kSide = 65535;
  constexpr std::size_t kBytes = kSide * kSide * 2;
  // Only the pages that are touched take memory.
  void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    GTEST_SKIP() << "no room for an 8 GiB mapping";
  }
  const Canvas source{static_cast<std::byte*>(memory), DType::uint8, kSide, kSide, 2, 2 * kSide};
  source.row<std::uint16_t>(65000)[65001] = 0x0707;
  const Form to{DType::uint8, 1, 2, 2};
  const GuardedImage target(to, random);
  warp(source.view(), {1, 0, 65000, 0, 1, 65000, 0, 0, 1}, false, whole_rows(to), target.canvas());
  ::munmap(memory, kBytes);
  EXPECT_EQ(target.error({0, 0, 7, 7}), 0);
}

TEST_P(Warp, ReadsTheNearestEdgeFromAnyDistance) {
  const Form from{DType::uint8, 9, 20, 3};
  const Form to{DType::uint8, 3, 70, 3};
  for (const double far : {-1e12, -40000.0, -500.0, 500.0, 40000.0, 1e12}) {
    expect_close(from, to, {1, 0, far + 0.25, 0.1, 1, 0.3, 0, 0, 1}, whole_rows(to));
    expect_close(from, to, {0.3, 0, 0.2, 0, 1, far + 0.25, 0, 0, 1}, whole_rows(to));
  }
}

double bicubic(const PlainImage& image, double u, double v, std::int64_t channel) {
  const auto weight = [](double distance) {
    const double d = std::abs(distance);
    return d < 1 ? ((((kWarpCubic + 2) * d) - (kWarpCubic + 3)) * d * d) + 1
                 : kWarpCubic * (d - 1) * (d - 2) * (d - 2);
  };
  double sum = 0;
  for (const double down : {-1.5, -0.5, 0.5, 1.5}) {
    for (const double across : {-1.5, -0.5, 0.5, 1.5}) {
      const double x = std::rint(u) + across;
      const double y = std::rint(v) + down;
      sum += weight(x - u) * weight(y - v) * image.nearest(x, y, channel);
    }
  }
  return sum;
}

class WarpCubic : public SimdTest {
 protected:
  /// Returns the largest error within random spans, or any change outside them.
  double error(const Form& from, const Form& to, const Matrix& m) {
    const GuardedImage source(from, random);
    const GuardedImage target(to, random);
    const PlainImage plain{from, source.values()};
    const PlainImage before{to, target.values()};
    std::vector<Slice> spans = whole_rows(to);
    for (Slice& span : spans) {
      span = random.below(2) == 0 ? span : Slice{random.below(to.width), random.below(to.width)};
    }
    const auto run = [&] { warp_cubic(source.view(), m, spans, target.canvas()); };
    run();
    EXPECT_TRUE(same_on_best_target(GetParam(), target, run));
    return target.error(tabulate(to, [&](std::int64_t x, std::int64_t y, std::int64_t c) {
      const auto row = [&](std::size_t at) {
        return (m[at] * (static_cast<double>(x) + 0.5)) +
               (m[at + 1] * (static_cast<double>(y) + 0.5)) + m[at + 2];
      };
      const Slice span = spans[static_cast<std::size_t>(y)];
      return x >= span.start && x < span.stop ? bicubic(plain, row(0) / row(6), row(3) / row(6), c)
                                              : before.mirrored(x, y, c);
    }));
  }

  static constexpr double kFixedPointError = 3;
  static constexpr Form kRgb{DType::uint8, 30, 51, 3};
  Random random{7};
};

INSTANTIATE_TEST_SUITE_P(Simd, WarpCubic, SimdTest::targets(), SimdTest::name);

TEST_P(WarpCubic, RepeatsTheEdgesOfSmallSourcesOfEveryType) {
  for (const Form& from : assorted_forms()) {
    const Form to{from.dtype, 1 + random.below(3), 1 + random.below(20), from.channels};
    const double angle = random.uniform(-0.3, 0.3);
    const bool rgb = from.dtype == DType::uint8 && from.channels == 3;
    const double rounding = from.dtype == DType::float32 ? 0.001 : 0.55;
    EXPECT_LE(error(from, to, turned(angle, random.uniform(0.3, 4), from, to)),
              rgb ? kFixedPointError : rounding)
        << from << " to " << to;
  }
}

TEST_P(WarpCubic, FollowsTurnsShearsShiftsAndPerspectives) {
  for (const Matrix& m : {turned(0.5, 1, kRgb, kRgb),
                          turned(4, 0.4, kRgb, kRgb),
                          Matrix{1, 0.3, -4, 0, 1, 0, 0, 0, 1},
                          {1, 0, 0, -0.27, 1, 6, 0, 0, 1},
                          {1, 0, 2, 0.04, 1, -1, 0, 0, 1},
                          {1, 0, 7.3, 0, 1, 0, 0, 0, 1},
                          {1, 0, 0, 0, 1, -7.3, 0, 0, 1},
                          {1, 0, 0.4, 0, 1, 0.7, 0, 0, 1},
                          {1, 0, 1e12, 0.1, 1, 0, 0, 0, 1},
                          {0.7, 0, 0, 0, 1, -40000, 0, 0, 1},
                          {0.9, 0.1, 3, -0.1, 1.1, 2, 0.004, -0.003, 1},
                          {0.2, 0, 1, 0, 0.6, 2, -0.012, -0.012, 1}}) {
    EXPECT_LE(error(kRgb, kRgb, m), kFixedPointError) << testing::PrintToString(m);
  }
}

TEST_P(WarpCubic, SlidesRowsOrColumnsWithinTheRounding) {
  for (int i = 0; i < 24; ++i) {
    const Form to{DType::uint8, 1 + random.below(12), 1 + random.below(20), 3};
    const double shear = i % 3 == 0 ? 0 : random.uniform(-0.5, 0.5) * random.uniform();
    const double shift = random.uniform(8.6, 9.4);
    const Matrix along_x = {1, shear, shift, 0, 1, 3, 0, 0, 1};
    const Matrix along_y = {1, 0, 31, shear, 1, shift, 0, 0, 1};
    EXPECT_LE(error(kRgb, to, i % 2 == 0 ? along_x : along_y), 0.55) << to << ", " << shear;
  }
}

TEST_P(WarpCubic, SlidesRowsOrColumnsUpToTheEdges) {
  const Form from{DType::uint8, 5, 70, 3};
  for (const double shift : {-1.0, -0.4, 0.0, 0.4, 1.0}) {
    EXPECT_LE(error(from, from, {1, shift / 5, 0, 0, 1, 0, 0, 0, 1}), 0.55) << shift;
    EXPECT_LE(error(from, from, {1, 0, 0, shift / 70, 1, 0, 0, 0, 1}), 0.55) << shift;
    EXPECT_LE(error(from, from, {1, 0, 0, 0, 1, shift, 0, 0, 1}), 0.55) << shift;
  }
}

TEST_P(WarpCubic, CopiesExactlyUnderQuarterTurns) {
  for (const Form& form : {Form{DType::uint8, 20, 34, 3}, Form{DType::float32, 6, 8, 2}}) {
    for (int i = 0; i < 4; ++i) {
      EXPECT_LT(error(form, form, turned(i * std::numbers::pi / 2, 1, form, form)), 1e-9) << form;
    }
  }
}

TEST_P(WarpCubic, SpreadsANanOnlyWhereItHasWeight) {
  const Form form{DType::float32, 9, 9, 1};
  const GuardedImage source(form, random);
  const GuardedImage target(form, random);
  source.canvas().row<float>(4)[4] = NAN;
  warp_cubic(source.view(), {1, 0, 0.5, 0, 1, 1, 0, 0, 1}, whole_rows(form), target.canvas());
  EXPECT_EQ(std::ranges::count_if(target.values(), [](double v) { return std::isnan(v); }), 4);
}

}  // namespace
}  // namespace dlcache::test
