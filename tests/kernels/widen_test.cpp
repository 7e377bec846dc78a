#include "kernels/widen.hpp"

#include "support/simd_test.hpp"
#include "support/values.hpp"

namespace dlcache::test {
namespace {

class Widen : public SimdTest {
 protected:
  template <typename T>
  void expect_widened(DType dtype) {
    for (std::size_t count = 0; count < 40; ++count) {
      const Guarded in(count * sizeof(T), Placement::at_end);
      const Guarded out(count * 8, count % 4 < 2 ? Placement::at_end : Placement::at_start);
      fill_noise(in.bytes(), random);
      const std::span wide(reinterpret_cast<std::int64_t*>(out.bytes().data()), count);
      widen_to_int64(in.bytes().data(), dtype, wide, count % 3 == 0);
      ASSERT_TRUE(
          std::equal(wide.begin(), wide.end(), reinterpret_cast<const T*>(in.bytes().data())) &&
          out.margins_intact())
          << count << " of " << name_of(dtype);
    }
  }

  Random random{6};
};

INSTANTIATE_TEST_SUITE_P(Simd, Widen, SimdTest::targets(), SimdTest::name);

TEST_P(Widen, KeepsEveryValueAndItsSign) {
  expect_widened<std::uint8_t>(DType::uint8);
  expect_widened<std::uint16_t>(DType::uint16);
  expect_widened<std::int16_t>(DType::int16);
  expect_widened<std::int32_t>(DType::int32);
}

}  // namespace
}  // namespace dlcache::test
