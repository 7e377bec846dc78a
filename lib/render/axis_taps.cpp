#include "render/axis_taps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <utility>

#include "render/step_taps.hpp"

namespace dlcache {
namespace {

/// The inputs that outputs `from` to `to` read.
Slice span_of(const Taps& taps, std::size_t from, std::size_t to) {
  std::int32_t start = std::numeric_limits<std::int32_t>::max();
  std::int32_t stop = 0;
  for (std::size_t i = from; i < to; ++i) {
    start = std::min(start, taps.count[i] > 0 ? taps.first[i] : start);
    stop = std::max(stop, taps.count[i] > 0 ? taps.first[i] + taps.count[i] : stop);
  }
  return {std::min(start, stop), stop};
}

void shift(Taps& taps, std::int64_t offset) {
  for (std::int32_t& first : taps.first) {
    first += static_cast<std::int32_t>(offset);
  }
}

void mirror(Taps& taps, std::int64_t size) {
  for (std::size_t i = 0; i < taps.size(); ++i) {
    taps.first[i] = static_cast<std::int32_t>(size) - taps.first[i] - taps.count[i];
    std::ranges::reverse(taps.weights(i));
  }
}

/// Multiplies `taps`, which read a step's output, by the step's own.
void compose(Taps& taps, const AxisStep& step) {
  const Slice used = span_of(taps, 0, taps.size());
  shift(taps, -used.start);
  Taps inner;
  step_taps(step, {used.start, 1, used.size()}, inner);
  std::vector<Slice> spans(taps.size());
  std::int64_t widest = 1;
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const auto first = static_cast<std::size_t>(taps.first[i]);
    spans[i] = span_of(inner, first, first + taps.weights(i).size());
    widest = std::max(widest, spans[i].size());
  }
  Taps product;
  product.reset(taps.size(), static_cast<std::size_t>(widest));
  for (std::size_t i = 0; i < taps.size(); ++i) {
    product.first[i] = static_cast<std::int32_t>(spans[i].start);
    product.count[i] = static_cast<std::int32_t>(spans[i].size());
    auto middle = static_cast<std::size_t>(taps.first[i]);
    for (const float outer : taps.weights(i)) {
      auto at = static_cast<std::size_t>(inner.first[middle] - product.first[i]);
      for (const float weight : inner.weights(middle++)) {
        product.weights(i)[at++] += outer * weight;
      }
    }
  }
  taps = std::move(product);
}

}  // namespace

Slice source_bounds(const Axis& axis) {
  Slice bounds = {0, axis.size()};
  for (const AxisStep& step : std::views::reverse(axis.steps())) {
    bounds = step_bounds(step, bounds);
  }
  return bounds;
}

Slice build_taps(const Axis& axis, Taps& taps) {
  // From the output back to the source. Until a step needs a table, the positions are just a run.
  Run run = {0, 1, axis.size()};
  bool tabled = false;
  for (const AxisStep& step : std::views::reverse(axis.steps())) {
    if (step.kind == AxisStep::Kind::crop) {
      run.start += step.offset;
      shift(taps, tabled ? step.offset : 0);
    } else if (step.kind == AxisStep::Kind::flip && tabled) {
      mirror(taps, step.in);
    } else if (step.kind == AxisStep::Kind::flip) {
      run = {step.in - 1 - run.start, -run.direction, run.count};
    } else if (std::exchange(tabled, true)) {
      compose(taps, step);
    } else {
      step_taps(step, run, taps);
    }
  }
  if (!tabled) {
    step_taps({.kind = AxisStep::Kind::crop}, run, taps);
  }
  const Slice used = span_of(taps, 0, taps.size());
  shift(taps, -used.start);
  return used;
}

void tap_fill_border(Taps& taps, std::int64_t size) {
  const auto border = static_cast<std::int32_t>(size) + 1;
  // The pixels that each output reads, its border included, and the border's weight.
  std::vector<std::pair<Slice, float>> reach(taps.size());
  std::int64_t widest = 1;
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const auto weights = taps.weights(i);
    auto& [span, fill] = reach[i];
    span = {taps.first[i] + 1, taps.first[i] + 1 + taps.count[i]};
    fill = 1 - std::accumulate(weights.begin(), weights.end(), 0.0F);
    if (weights.empty()) {
      span = {0, 1};
    } else if (std::abs(fill) < 1e-5F) {
      fill = 0;
    } else if (span.start - 1 <= border - span.stop) {
      span.start = 0;
    } else {
      span.stop = border + 1;
    }
    widest = std::max(widest, span.size());
  }
  Taps bordered;
  bordered.reset(taps.size(), static_cast<std::size_t>(widest));
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const auto& [span, fill] = reach[i];
    bordered.first[i] = static_cast<std::int32_t>(span.start);
    bordered.count[i] = static_cast<std::int32_t>(span.size());
    const auto weights = bordered.weights(i);
    if (taps.count[i] > 0) {
      std::ranges::copy(taps.weights(i), weights.begin() + (taps.first[i] + 1 - span.start));
    }
    (span.start == 0 ? weights.front() : weights.back()) += fill;
  }
  taps = std::move(bordered);
}

}  // namespace dlcache
