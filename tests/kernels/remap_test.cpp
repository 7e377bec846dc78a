#include "kernels/remap.hpp"

#include "plain_image.hpp"

namespace dlcache::test {
namespace {

struct PlainMesh {
  std::vector<float> xs, ys, dx, dy;

  /// The lines are unevenly spaced, and at most `spacing` apart.
  PlainMesh(const Form& form, double spacing, double reach, Random& random) {
    const auto lines = [&](std::int64_t size) {
      std::vector all = {static_cast<float>(random.uniform(-1, 0.5))};
      while (all.size() < 2 || all.back() < static_cast<float>(size)) {
        all.push_back(all.back() + static_cast<float>(spacing * random.uniform(0.2, 1)));
      }
      return all;
    };
    xs = lines(form.width);
    ys = lines(form.height);
    while (dx.size() < xs.size() * ys.size()) {
      dx.push_back(static_cast<float>(random.uniform(-reach, reach)));
      dy.push_back(static_cast<float>(random.uniform(-reach, reach)));
    }
  }

  [[nodiscard]] double at(const std::vector<float>& nodes, double x, double y) const {
    const auto locate = [](const std::vector<float>& lines, double place) {
      const auto i =
          static_cast<std::size_t>(std::ranges::upper_bound(lines, place) - lines.begin()) - 1;
      return std::pair(i, (place - lines[i]) / (double{lines[i + 1]} - lines[i]));
    };
    const auto across = locate(xs, x);
    const auto [row, down] = locate(ys, y);
    const auto along = [&](std::size_t line) {
      const float* node = &nodes[(line * xs.size()) + across.first];
      return std::lerp(double{node[0]}, double{node[1]}, across.second);
    };
    return std::lerp(along(row), along(row + 1), down);
  }
};

class Remap : public SimdTest {
 protected:
  double error(const Form& form, const PlainMesh& mesh, bool bilinear) {
    const GuardedImage source(form, random);
    const GuardedImage target(form, random);
    const PlainImage plain{form, source.values()};
    const std::array<float, 5> fill = {255, 0, 114, 7, 9};
    const auto run = [&] {
      remap(source.view(), {mesh.xs, mesh.ys, mesh.dx, mesh.dy}, bilinear,
            std::span(fill).first(static_cast<std::size_t>(form.channels)), target.canvas());
    };
    run();
    EXPECT_TRUE(same_on_best_target(GetParam(), target, run)) << form;
    const PlainImage actual{form, target.values()};
    return target.error(tabulate(form, [&](std::int64_t column, std::int64_t row, std::int64_t c) {
      const double x = static_cast<double>(column) + 0.5;
      const double y = static_cast<double>(row) + 0.5;
      const double u = x + mesh.at(mesh.dx, x, y);
      const double v = y + mesh.at(mesh.dy, x, y);
      if (PlainImage::on_an_edge(u, v)) {
        return actual.nearest(x, y, c);
      }
      if (u < 0 || v < 0 || u > static_cast<double>(form.width) ||
          v > static_cast<double>(form.height)) {
        return double{fill.at(static_cast<std::size_t>(c))};
      }
      return bilinear ? plain.bilinear(u, v, c) : plain.nearest(u, v, c);
    }));
  }

  void expect_close(const Form& form, double spacing, double reach) {
    const PlainMesh mesh(form, spacing, reach, random);
    const double integers = form.dtype == DType::uint8 ? 1.55 : 0.6;
    EXPECT_LE(error(form, mesh, true), form.dtype == DType::float32 ? 0.001 : integers) << form;
    EXPECT_EQ(error(form, mesh, false), 0) << form;
  }

  Random random{9};
};

INSTANTIATE_TEST_SUITE_P(Simd, Remap, SimdTest::targets(), SimdTest::name);

TEST_P(Remap, SamplesOrFillsEveryTypeOfPixel) {
  for (const Form& form : assorted_forms()) {
    expect_close(form, random.uniform(1, 30), 1.5);
  }
}

TEST_P(Remap, FollowsFineAndCoarseMeshesAnyDistance) {
  for (const std::int64_t channels : {1, 3}) {
    for (const auto& [spacing, reach] :
         {std::pair{0.9, 4.0}, {3.0, 2.0}, {200.0, 20.0}, {20.0, 70000.0}, {20.0, 1e30}}) {
      expect_close({DType::uint8, 24, 61, channels}, spacing, reach);
    }
  }
}

TEST_P(Remap, ReachesTheFarEndOfALongSource) { expect_close({DType::uint8, 2, 33000, 1}, 500, 1); }

TEST_P(Remap, CopiesExactlyWithoutDisplacement) {
  for (const Form& form : {Form{DType::uint8, 9, 40, 3}, Form{DType::float32, 4, 5, 2}}) {
    EXPECT_EQ(error(form, PlainMesh(form, 7, 0, random), true), 0) << form;
  }
}

TEST_P(Remap, SpreadsANanOnlyWhereItHasWeight) {
  const GuardedImage source({DType::float32, 7, 7, 1}, random);
  const GuardedImage target({DType::float32, 7, 7, 1}, random);
  source.canvas().row<float>(3)[3] = NAN;
  const std::array<float, 2> lines = {0, 7};
  remap(source.view(), {lines, lines, std::vector(4, 0.5F), std::vector(4, 1.0F)}, true,
        std::array{0.0F}, target.canvas());
  EXPECT_EQ(std::ranges::count_if(target.values(), [](double v) { return std::isnan(v); }), 2);
}

}  // namespace
}  // namespace dlcache::test
