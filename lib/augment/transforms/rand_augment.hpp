#pragma once

#include <algorithm>
#include <cmath>

#include "augment/transforms/color_jitter.hpp"
#include "augment/transforms/random_equalize.hpp"
#include "kernels/blur.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandAugment> {
  using T = transforms::RandAugment;
  static constexpr const char* kName = "RandAugment";

  static void walk(Members& members, T& t) {
    members("num_ops", t.num_ops);
    members("magnitude", t.magnitude);
    members("num_magnitude_bins", t.num_magnitude_bins);
    members("interpolation", t.interpolation);
    members("fill", t.fill);
    members("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_between(real(t.num_ops), 0, 64, "num_ops");
    check_between(real(t.num_magnitude_bins), 2, 1e6, "num_magnitude_bins");
    check_between(real(t.magnitude), 0, real(t.num_magnitude_bins - 1), "magnitude");
    check_warp_filter(t.interpolation);
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t, fills = context.move_pixels(t.fill, t.mask_fill),
            bilinear = check_warp_filter(t.interpolation)](Plan& plan, Random random) {
      const double strength = real(t.magnitude) / real(t.num_magnitude_bins - 1);
      for (std::int64_t i = 0; i < t.num_ops; ++i) {
        const auto op = static_cast<Op>(random.below(static_cast<std::int64_t>(Op::identity) + 1));
        const double amount = random.below(2) == 0 ? strength : -strength;
        if (op <= Op::rotate) {
          plan.warp(movement(op, amount, plan.frame()), plan.height(), plan.width(), bilinear,
                    fills);
        } else if (op != Op::identity) {
          plan.add({op == Op::sharpness ? Effect::Reach::place : Effect::Reach::histogram,
                    [=](Surface& image) { recolour(image, op, amount); }});
        }
      }
    };
  }

 private:
  enum class Op : std::uint8_t {
    shear_x,
    shear_y,
    shift_x,
    shift_y,
    rotate,
    brightness,
    saturation,
    contrast,
    sharpness,
    posterize,
    solarize,
    stretch,
    equalize,
    identity
  };

  /// `amount` is from -1 to 1, here and below.
  static Matrix movement(Op op, double amount, const Rect& frame) {
    const auto shift = [&](double side) { return std::trunc(amount * side * 150 / 331); };
    switch (op) {
      case Op::shear_x:
        return {{1, 0.3 * amount, 0, 0, 1, 0, 0, 0, 1}};
      case Op::shear_y:
        return {{1, 0, 0, 0.3 * amount, 1, 0, 0, 0, 1}};
      case Op::shift_x:
        return Matrix::shift(shift(frame.right), 0);
      case Op::shift_y:
        return Matrix::shift(0, shift(frame.bottom));
      default:
        return Matrix::shift(frame.right / 2, frame.bottom / 2) * Matrix::rotation(30 * amount) *
               Matrix::shift(-frame.right / 2, -frame.bottom / 2);
    }
  }

  static void recolour(Surface& image, Op op, double amount) {
    using Jitter = TransformTraits<transforms::ColorJitter>;
    const auto factor = static_cast<float>(1 + (0.9 * amount));
    switch (op) {
      case Op::brightness:
        Jitter::adjust(image.canvas(), Jitter::kBrightness, factor);
        break;
      case Op::saturation:
        Jitter::adjust(image.canvas(), Jitter::kSaturation, factor);
        break;
      case Op::contrast:
        Jitter::adjust(image.canvas(), Jitter::kContrast, factor);
        break;
      case Op::sharpness:
        sharpen(image, factor);
        break;
      case Op::equalize:
        TransformTraits<transforms::RandomEqualize>::equalize(image.canvas(),
                                                              transforms::Equalization::pillow);
        break;
      default:
        remap(image.canvas(), op, std::abs(amount));
        break;
    }
  }

  /// A factor of 0 leaves the 3×3 mean, in which the centre counts five times.
  static void sharpen(const Surface& image, float factor) {
    std::array<Shift, 13> shifts = {};
    for (int i = 0; i < 9; ++i) {
      shifts[static_cast<std::size_t>(i)] = {(i / 3) - 1, (i % 3) - 1};
    }
    const Surface smooth = image.twin();
    average_shifts(image.view(), shifts, smooth.canvas());
    mix_pixels(image.canvas(), smooth.view(), 1 - factor);
  }

  static void remap(const Canvas& image, Op op, double strength) {
    std::vector<LevelCounts> counts(static_cast<std::size_t>(image.channels));
    if (op == Op::stretch) {
      count_levels(image.view(), counts);
    }
    const auto dropped_bits = static_cast<unsigned>(std::rint(4 * strength));
    const auto occurs = [](std::uint64_t count) { return count > 0; };
    std::vector<LevelTable> tables(counts.size());
    for (std::size_t c = 0; c < counts.size(); ++c) {
      const LevelCounts& seen = counts[c];
      const auto low = std::ranges::find_if(seen, occurs) - seen.begin();
      const auto high = seen.rend() - std::ranges::find_if(seen.rbegin(), seen.rend(), occurs) - 1;
      for (unsigned level = 0; level < 256; ++level) {
        std::int64_t result = level;
        if (op == Op::posterize) {
          result = level >> dropped_bits << dropped_bits;
        } else if (op == Op::solarize && level >= 255 * (1 - strength)) {
          result = 255 - level;
        } else if (op == Op::stretch && high > low) {
          result = std::clamp<std::int64_t>((result - low) * 255 / (high - low), 0, 255);
        }
        tables[c][level] = static_cast<std::uint8_t>(result);
      }
    }
    look_up_levels(image, tables);
  }
};

}  // namespace dlcache
