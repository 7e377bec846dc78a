#include "render/step_taps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/per_thread.hpp"
#include "kernels/warp_cubic.hpp"

namespace dlcache {
namespace {

using transforms::Interpolation;
using transforms::PaddingMode;

/// Inputs for each output.
double scale_of(const AxisStep& step) {
  return static_cast<double>(step.in) / static_cast<double>(step.out);
}

/// How far from its centre an output reads, in inputs.
double reach_of(const AxisStep& step) {
  double radius = step.interpolation == Interpolation::bicubic ? 2 : 1;
  radius = step.interpolation == Interpolation::lanczos ? 3 : radius;
  return radius * (step.antialias ? std::max(scale_of(step), 1.0) : 1.0);
}

/// Each output copies the input that `source` gives, or reads nothing if that is negative.
template <typename Source>
void copy_taps(Run outputs, Taps& taps, const Source& source) {
  taps.reset(static_cast<std::size_t>(outputs.count), 1);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const std::int64_t input = source(outputs[i]);
    taps.first[i] = static_cast<std::int32_t>(input);
    taps.count[i] = input >= 0 ? 1 : 0;
    taps.table[i] = input >= 0 ? 1 : 0;
  }
}

std::int64_t padded_source(std::int64_t position, std::int64_t size, PaddingMode mode) {
  if (position >= 0 && position < size) {
    return position;
  }
  if (mode == PaddingMode::constant) {
    return -1;
  }
  if (mode == PaddingMode::edge || size == 1) {
    return position < 0 ? 0 : size - 1;
  }
  const bool repeats_edge = mode == PaddingMode::symmetric;
  const std::int64_t period = repeats_edge ? 2 * size : 2 * (size - 1);
  const std::int64_t phase = ((position % period) + period) % period;
  return phase < size ? phase : period - phase - (repeats_edge ? 1 : 0);
}

float cubic(float distance, float a) {
  const float x = std::abs(distance);
  const float near = ((((a + 2) * x) - (a + 3)) * x * x) + 1;
  const float far = (((((x - 5) * x) + 8) * x) - 4) * a;
  const float within = x < 1 ? near : far;
  return x < 2 ? within : 0;
}

float windowed_sinc(float distance) {
  const float angle = distance * std::numbers::pi_v<float>;
  return std::abs(angle) < 1e-4F ? 1 : 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

/// Without antialiasing, what lies past an edge is the edge's pixel.
void cubic_taps(double scale, double offset, Run outputs, std::int64_t size, float a, Taps& taps) {
  taps.reset(static_cast<std::size_t>(outputs.count), 4);
  const auto inside = [&](std::int64_t input) {
    return std::clamp<std::int64_t>(input, 0, size - 1);
  };
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const double place = ((static_cast<double>(outputs[i]) + 0.5) * scale) + offset - 0.5;
    const auto start = static_cast<std::int64_t>(place + 1) - 2;
    taps.first[i] = static_cast<std::int32_t>(inside(start));
    taps.count[i] = static_cast<std::int32_t>(inside(start + 3) - inside(start) + 1);
    for (std::int64_t input = start; input < start + 4; ++input) {
      taps.weights(i)[static_cast<std::size_t>(inside(input) - inside(start))] +=
          cubic(static_cast<float>(static_cast<double>(input) - place), a);
    }
  }
}

/// With antialiasing, the filter is as wide as an output pixel, and is cut off at the edges. The
/// inner loops run over the outputs, in 32 bits and without branches, so that they vectorise.
template <typename Filter>
void antialiased_taps(const AxisStep& step, Run outputs, Taps& taps, const Filter& filter) {
  struct Scratch {
    std::vector<float> distances, sums, weights;
  };
  auto& [distances, sums, weights] = per_thread<Scratch>();
  const double scale = scale_of(step);
  const double reach = reach_of(step);
  const auto count = static_cast<std::size_t>(outputs.count);
  const auto start = static_cast<std::int32_t>(outputs.start);
  const auto direction = static_cast<std::int32_t>(outputs.direction);
  const auto size = static_cast<double>(step.in);
  taps.reset(count, 0);
  distances.resize(count);
  for (std::int32_t i = 0, end = static_cast<std::int32_t>(count); i < end; ++i) {
    const double centre = (start + (direction * i) + 0.5) * scale;
    // These round as torch does.
    const auto first = static_cast<std::int32_t>(std::max(centre - reach + 0.5, 0.0));
    const auto stop = static_cast<std::int32_t>(std::min(centre + reach + 0.5, size));
    const auto at = static_cast<std::size_t>(i);
    taps.first[at] = first;
    taps.count[at] = stop - first;
    distances[at] = static_cast<float>(first + 0.5 - centre);
  }

  const std::size_t width = taps.most_weights();
  const auto pace = static_cast<float>(1 / std::max(scale, 1.0));
  sums.assign(count, 0);
  weights.resize(width * count);
  for (std::size_t k = 0; k < width; ++k) {
    const auto tap = static_cast<std::int32_t>(k);
    float* row = weights.data() + (k * count);
    for (std::size_t i = 0; i < count; ++i) {
      const float weight = filter((distances[i] + static_cast<float>(tap)) * pace);
      sums[i] += row[i] = tap < taps.count[i] ? weight : 0;
    }
  }
  std::ranges::transform(sums, sums.begin(), [](float sum) { return 1 / sum; });
  taps.reset(count, width);
  for (std::size_t k = 0; k < width; ++k) {
    for (std::size_t i = 0; i < count; ++i) {
      taps.table[(i * width) + k] = weights[(k * count) + i] * sums[i];
    }
  }
}

void nearest_taps(const AxisStep& step, Run outputs, Taps& taps) {
  // In single precision, as torch has it, so that ties fall the same way.
  const float scale = static_cast<float>(step.in) / static_cast<float>(step.out);
  const float centre = step.interpolation == Interpolation::nearest ? 0 : 0.5F;
  copy_taps(outputs, taps, [&](std::int64_t output) {
    return std::min(static_cast<std::int64_t>((static_cast<float>(output) + centre) * scale),
                    step.in - 1);
  });
}

void resize_taps(const AxisStep& step, Run outputs, Taps& taps) {
  using enum Interpolation;
  const Interpolation filter = step.interpolation;
  if (filter == nearest || filter == nearest_exact) {
    nearest_taps(step, outputs, taps);
  } else if (filter == bilinear && (!step.antialias || step.in < step.out)) {
    line_taps(scale_of(step), 0, outputs, step.in, WarpFilter::bilinear, taps);
  } else if (filter == bilinear) {
    antialiased_taps(step, outputs, taps, [](float x) { return std::max(1 - std::abs(x), 0.0F); });
  } else if (filter == bicubic && !step.antialias) {
    cubic_taps(scale_of(step), 0, outputs, step.in, -0.75F, taps);
  } else if (filter == bicubic) {
    antialiased_taps(step, outputs, taps, [](float x) { return cubic(x, -0.5F); });
  } else {
    antialiased_taps(step, outputs, taps, windowed_sinc);
  }
}

}  // namespace

void line_taps(double scale, double offset, Run outputs, std::int64_t size, WarpFilter filter,
               Taps& taps) {
  // An axis that is only shifted by whole pixels is copied, which is much faster.
  if (filter == WarpFilter::bicubic && (scale != 1 || offset != std::rint(offset))) {
    cubic_taps(scale, offset, outputs, size, kWarpCubic, taps);
    return;
  }
  const bool bilinear = filter == WarpFilter::bilinear;
  taps.reset(static_cast<std::size_t>(outputs.count), 2);
  const double back = bilinear ? 0.5 : 0;
  const float blends = bilinear ? 1 : 0;
  const auto last = static_cast<double>(size - 1);
  // In 32 bits and without branches, so that it vectorises.
  const auto start = static_cast<std::int32_t>(outputs.start);
  const auto direction = static_cast<std::int32_t>(outputs.direction);
  const auto count = static_cast<std::int32_t>(outputs.count);
  for (std::int32_t i = 0; i < count; ++i) {
    const double centre = ((start + (direction * i) + 0.5) * scale) + offset - back;
    const double place = std::min(std::max(centre, 0.0), last);
    const auto first = static_cast<std::int32_t>(place);
    const auto share = static_cast<float>(place - first) * blends;
    const auto at = static_cast<std::size_t>(i);
    taps.first[at] = first;
    taps.count[at] = share > 0 ? 2 : 1;
    taps.table[2 * at] = 1 - share;
    taps.table[(2 * at) + 1] = share;
  }
}

void step_taps(const AxisStep& step, Run outputs, Taps& taps) {
  if (step.kind == AxisStep::Kind::resize) {
    resize_taps(step, outputs, taps);
  } else if (step.kind == AxisStep::Kind::pad) {
    copy_taps(outputs, taps, [&](std::int64_t output) {
      return padded_source(output + step.offset, step.in, step.padding);
    });
  } else {
    copy_taps(outputs, taps, [&](std::int64_t output) { return output + step.offset; });
  }
}

Slice step_bounds(const AxisStep& step, Slice outputs) {
  if (step.kind == AxisStep::Kind::flip) {
    return {step.in - outputs.stop, step.in - outputs.start};
  }
  Slice inputs = {outputs.start + step.offset, outputs.stop + step.offset};
  if (step.kind == AxisStep::Kind::resize) {
    const double reach = reach_of(step) + 1;
    inputs = {
        static_cast<std::int64_t>((static_cast<double>(outputs.start) * scale_of(step)) - reach),
        static_cast<std::int64_t>((static_cast<double>(outputs.stop) * scale_of(step)) + reach)};
  } else if (step.padding != PaddingMode::constant && (inputs.start < 0 || inputs.stop > step.in)) {
    return {0, step.in};
  }
  return {std::clamp<std::int64_t>(inputs.start, 0, step.in),
          std::clamp<std::int64_t>(inputs.stop, 0, step.in)};
}

}  // namespace dlcache
