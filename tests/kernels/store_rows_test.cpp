#include "kernels/store_rows.hpp"

#include <set>
#include <vector>

#include "support/elements.hpp"
#include "support/guarded_image.hpp"
#include "support/simd_test.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

/// One row of one channel, stored as `dtype` and read back.
std::vector<double> stored(const std::vector<float>& values, DType dtype, float scale = 1,
                           float bias = 0) {
  std::vector<std::byte> out(values.size() * size_of(dtype));
  store_rows({std::as_bytes(std::span(values)).data(), DType::float32, 1, std::ssize(values), 1, 0},
             0, {out.data(), dtype, 1, false, {&scale, 1}, {&bias, 1}});
  std::vector<double> results(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    results[i] = element(dtype, out, i);
  }
  return results;
}

class StoreRows : public SimdTest {
 protected:
  /// Whole numbers, or for floats quarters, so that the arithmetic is exact.
  void fill(DType dtype, std::span<std::byte> bytes) {
    fill_noise(bytes, random);
    for (std::size_t at = 0; dtype == DType::float32 && at < bytes.size(); at += 4) {
      const float value = static_cast<float>(random.below(1021)) / 4;
      std::memcpy(&bytes[at], &value, 4);
    }
  }

  /// Stores a band into a taller target, and counts the elements that are wrong afterwards.
  int mistakes(DType from, DType to, std::size_t width, std::size_t channels, bool planar) {
    const std::size_t top = random.bits() % 2;
    const std::size_t band = 1 + (random.bits() % 10);
    const std::size_t height = top + band + (random.bits() % 2);
    const std::size_t row = width * channels;
    const Guarded in(band * row * size_of(from), kPlacements.at(random.bits() % 2));
    const Guarded out(height * row * size_of(to), kPlacements.at(random.bits() % 3));
    fill(from, in.bytes());
    std::vector<float> scale(channels);
    std::vector<float> bias(channels);
    std::ranges::generate(scale, [&] { return static_cast<float>(random.below(64) - 32) / 16; });
    std::ranges::generate(bias, [&] { return static_cast<float>(random.below(64) - 32) / 8; });
    const double untouched = element(to, out.bytes(), 0);

    const auto length = [](std::size_t count) { return static_cast<std::int64_t>(count); };
    store_rows({in.bytes().data(), from, length(band), length(width), length(channels),
                length(row * size_of(from))},
               length(top),
               {out.bytes().data(), to, length(height), planar, scale, bias, random.below(2) == 0});

    int wrong = out.margins_intact() ? 0 : 1;
    for (std::size_t i = 0; i < height * row; ++i) {
      double expected = untouched;
      if (i >= top * row && i < (top + band) * row) {
        const double value = element(from, in.bytes(), i - (top * row));
        expected = round_to(
            to, is_floating(to) ? (value * scale[i % channels]) + bias[i % channels] : value);
      }
      wrong += element(to, out.bytes(), place_of(i, height * width, channels, planar)) != expected
                   ? 1
                   : 0;
    }
    return wrong;
  }

  void expect_every_layout(DType from, DType to) {
    for (const std::size_t channels : {1U, 2U, 3U, 4U, 5U, 12U, 13U}) {
      for (const std::size_t width : {1U, 2U, 3U, 7U, 8U, 9U, 15U, 16U, 17U, 31U, 32U, 33U, 70U}) {
        for (const bool planar : {false, true}) {
          ASSERT_EQ(mistakes(from, to, width, channels, planar), 0)
              << name_of(to) << ", " << width << " pixels of " << channels << ", planar " << planar;
        }
      }
    }
  }

  Random random{2};
};

INSTANTIATE_TEST_SUITE_P(Simd, StoreRows, SimdTest::targets(), SimdTest::name);

TEST_P(StoreRows, PutsEveryTypeInItsRowsAndNowhereElse) {
  for (const DType from : kPixelTypes) {
    for (const DType to : {from, DType::float32, DType::float16, DType::bfloat16}) {
      expect_every_layout(from, to);
    }
  }
}

TEST_P(StoreRows, FillsARectangleOfACanvasAndNothingAroundIt) {
  const std::vector<float> scale(5, 1);
  const std::vector<float> bias(5, 0);
  for (const Form& form : assorted_forms()) {
    const GuardedImage rows(form, random);
    const GuardedImage whole({form.dtype, form.height + 2, form.width + 2, form.channels}, random);
    const Canvas part = whole.canvas().crop({0, form.height + 1}, {1, form.width + 1});
    std::vector<double> expected = whole.values();
    const std::int64_t row = form.width * form.channels;
    for (std::int64_t i = 0; const double value : rows.values()) {
      const std::int64_t place = (((i / row) + 1) * (row + (2 * form.channels))) + form.channels;
      expected[static_cast<std::size_t>(place + (i++ % row))] = value;
    }
    store_rows(rows.view(), 1,
               {part.data, part.dtype, part.height, false, scale, bias, false, part.stride});
    ASSERT_EQ(whole.error(expected), 0) << form;
  }
}

TEST_P(StoreRows, RoundsEveryKindOfFloatToTheNearestEvenHalf) {
  // Every sign and exponent, with each tie of either type and its two neighbours.
  std::vector<float> values;
  for (std::uint32_t top = 0; top < 512; ++top) {
    for (std::uint32_t bit = 12; bit <= 23; ++bit) {
      for (const std::uint32_t tie : {1U << bit, 3U << bit, 0x800000U - (1U << bit)}) {
        for (const std::uint32_t fraction : {tie - 1, tie, tie + 1}) {
          values.push_back(std::bit_cast<float>((top << 23U) | (fraction % 0x800000)));
        }
      }
    }
  }
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    for (std::size_t i = 0; const double result : stored(values, dtype)) {
      const float value = values[i++];
      ASSERT_TRUE(std::isnan(value) ? std::isnan(result) : result == round_to(dtype, value))
          << value << " became the " << name_of(dtype) << " " << result;
    }
  }
}

TEST(SimdDispatch, RunsOtherCodeForEachTarget) {
  const auto targets = hwy::SupportedAndGeneratedTargets();
  std::set<std::size_t> entries;
  for (const std::int64_t target : targets) {
    choose_target(target);
    [[maybe_unused]] const double residue =
        stored({1 + 0x1p-12F}, DType::float32, 1 + 0x1p-12F, -1 - 0x1p-11F)[0];
    entries.insert(hwy::GetChosenTarget().GetIndex());
#if HWY_ARCH_X86 && !defined(__FMA__)
    // Only AVX2 and later multiply and add with a single rounding.
    EXPECT_EQ(residue, target <= HWY_AVX2 ? 0x1p-24 : 0) << hwy::TargetName(target);
#endif
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_EQ(entries.size(), targets.size());
}

}  // namespace
}  // namespace dlcache::test
