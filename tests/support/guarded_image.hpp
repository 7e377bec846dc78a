// A canvas of noise against a guard page, and how far it is from what a test expects.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <ostream>
#include <vector>

#include "kernels/canvas.hpp"
#include "support/simd_test.hpp"
#include "support/values.hpp"

namespace dlcache::test {

inline constexpr std::array kPixelTypes = {DType::uint8, DType::uint16, DType::int16,
                                           DType::float32};

struct Form {
  DType dtype = DType::uint8;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;

  friend std::ostream& operator<<(std::ostream& out, const Form& form) {
    return out << name_of(form.dtype) << " " << form.height << "×" << form.width << "×"
               << form.channels;
  }
};

/// Each dtype and several channel counts, at widths on both sides of the kernels' steps.
inline std::vector<Form> assorted_forms() {
  std::vector<Form> forms;
  for (const DType dtype : kPixelTypes) {
    for (const std::int64_t channels : {1, 2, 3, 4, 5}) {
      for (const std::int64_t width : {1, 2, 11, 16, 31, 32, 33, 64, 75, 139}) {
        forms.push_back({dtype, 1 + (std::ssize(forms) % 5), width, channels});
      }
    }
  }
  return forms;
}

/// Half of these have gaps between their rows. Floats are from 0 to 255.
class GuardedImage {
 public:
  GuardedImage(const Form& form, Random& random)
      : row_(form.width * form.channels * static_cast<std::int64_t>(size_of(form.dtype))),
        stride_(row_ + (random.below(2) * 20)),
        memory_(static_cast<std::size_t>(((form.height - 1) * stride_) + row_),
                kPlacements.at(random.bits() % 3)),
        canvas_{memory_.bytes().data(), form.dtype, form.height, form.width,
                form.channels,          stride_} {
    for (std::int64_t y = 0; y < form.height; ++y) {
      fill_noise({canvas_.row<std::byte>(y), static_cast<std::size_t>(row_)}, random);
      for (std::int64_t x = 0; form.dtype == DType::float32 && x < row_ / 4; ++x) {
        canvas_.row<float>(y)[x] = static_cast<float>(random.uniform(0, 255));
      }
    }
  }

  [[nodiscard]] const Canvas& canvas() const { return canvas_; }
  [[nodiscard]] PixelView view() const { return canvas_.view(); }

  /// In H×W×C order.
  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> all;
    with_pixel_type(canvas_.dtype, [&]<typename T>(T /*type*/) {
      for (std::int64_t y = 0; y < canvas_.height; ++y) {
        all.insert(all.end(), canvas_.row<T>(y),
                   canvas_.row<T>(y) + (row_ / std::int64_t{sizeof(T)}));
      }
    });
    return all;
  }

  /// The largest difference from `exact` once that is clipped to the dtype's range. It is infinite
  /// if anything outside the rows was written.
  [[nodiscard]] double error(const std::vector<double>& exact) const {
    if (!surroundings_intact()) {
      return std::numeric_limits<double>::infinity();
    }
    double worst = 0;
    with_pixel_type(canvas_.dtype, [&]<typename T>(T /*type*/) {
      for (std::size_t i = 0; const double value : values()) {
        const double difference =
            std::abs(value - std::clamp<double>(exact.at(i++), std::numeric_limits<T>::lowest(),
                                                std::numeric_limits<T>::max()));
        worst = std::isnan(difference) ? difference : std::max(worst, difference);
      }
    });
    return worst;
  }

  /// What rounding to the dtype and single-precision arithmetic can explain.
  [[nodiscard]] double rounding() const {
    if (canvas_.dtype == DType::float32) {
      return 0.001;
    }
    return canvas_.dtype == DType::uint8 ? 0.51 : 0.55;
  }

 private:
  [[nodiscard]] bool surroundings_intact() const {
    for (std::int64_t y = 1; y < canvas_.height; ++y) {
      const std::byte* row = canvas_.row<std::byte>(y);
      if (std::count(row - (stride_ - row_), row, Guarded::kUntouched) != stride_ - row_) {
        return false;
      }
    }
    return memory_.margins_intact();
  }

  std::int64_t row_, stride_;
  Guarded memory_;
  Canvas canvas_;
};

}  // namespace dlcache::test
