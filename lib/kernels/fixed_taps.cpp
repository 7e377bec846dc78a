#include "kernels/fixed_taps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "kernels/rounding.hpp"

namespace dlcache {
namespace {

bool is_narrow(const Taps& taps) {
  if (taps.most_weights() > 4) {
    return false;
  }
  unsigned negative = 0;
  for (const float weight : taps.table) {
    negative |= weight < 0 ? 1U : 0U;
  }
  return negative == 0;
}

// Both forms round the running sum rather than each weight, so that the weights add up exactly and
// a flat image stays flat.
void quantise_narrow(const Taps& taps, FixedTaps& fixed) {
  const auto pair = [](int before, int middle, int after) {
    return static_cast<std::uint8_t>(before - middle) |
           (static_cast<std::uint32_t>(static_cast<std::uint8_t>(middle - after)) << 8U);
  };
  const auto level = [](float sum) { return static_cast<int>((sum * 256) + 1) / 2; };
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const float* weights = &taps.table[i * taps.width];
    if (fixed.pairs == 1) {
      fixed.weights[i] = pair(0, level(weights[0]), 128);
    } else {
      const int half = level(weights[0] + weights[1]);
      fixed.weights[2 * i] = pair(0, level(weights[0]), half);
      fixed.weights[(2 * i) + 1] = pair(half, level(weights[0] + weights[1] + weights[2]), 128);
    }
  }
}

void quantise_wide(const Taps& taps, FixedTaps& fixed) {
  constexpr int kOne = 1 << FixedTaps::kWideBits;
  // Every output loops over all the pairs, since a varying count would be mispredicted.
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const float* weights = &taps.table[i * taps.width];
    const auto last = static_cast<std::size_t>(taps.count[i]) - 1;
    double sum = 0;
    int before = 0;
    const auto next = [&](std::size_t k) {
      sum += weights[std::min(k, last)];
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): the shift makes the value positive.
      const int rounded = static_cast<int>((sum * kOne) + (2.0 * kOne) + 0.5) - (2 * kOne);
      const int level = k < last ? rounded : kOne;
      return std::uint32_t{static_cast<std::uint16_t>(level - std::exchange(before, level))};
    };
    for (std::size_t pair = 0; pair < fixed.pairs; ++pair) {
      const std::uint32_t low = next(2 * pair);
      fixed.weights[(i * fixed.pairs) + pair] = low | (next((2 * pair) + 1) << 16U);
    }
  }
}

/// Finds each group's load. False if some group's inputs do not fit in one.
bool place_loads(std::span<const std::int32_t> first, std::int32_t channels,
                 std::size_t group_bytes, std::size_t load_bytes,
                 std::vector<std::uint32_t>& loads) {
  loads.resize(((first.size() * static_cast<std::size_t>(channels)) + group_bytes - 1) /
               group_bytes);
  // A group starts at `channel` of `pixel`, and may end inside another pixel.
  std::size_t pixel = 0;
  std::int32_t channel = 0;
  for (std::uint32_t& load : loads) {
    std::int32_t low = std::numeric_limits<std::int32_t>::max();
    std::int32_t high = 0;
    for (auto left = static_cast<std::int32_t>(group_bytes); left > 0 && pixel < first.size();) {
      const std::int32_t taken = std::min(left, channels - channel);
      const std::int32_t start = (first[pixel] * channels) + channel;
      low = std::min(low, start);
      high = std::max(high, start + taken + channels);
      left -= taken;
      channel = (channel + taken == channels) ? 0 : channel + taken;
      pixel += channel == 0 ? 1 : 0;
    }
    if (std::cmp_greater(high - low, load_bytes)) {
      return false;
    }
    load = static_cast<std::uint32_t>(low);
  }
  return true;
}

}  // namespace

void FixedTaps::assign(const Taps& taps) {
  const std::size_t most = taps.most_weights();
  narrow = is_narrow(taps);
  pairs = (most + 1) / 2;
  weights.assign(taps.size() * pairs, 0);
  if (narrow) {
    quantise_narrow(taps, *this);
  } else {
    quantise_wide(taps, *this);
  }
}

bool WordTaps::assign(const Taps& from) {
  taps = from.most_weights();
  if (taps > kMaxTaps || is_narrow(from)) {
    return false;
  }
  // With so few weights, their rounding errors cannot add up to enough to change a flat image.
  weights.resize(from.table.size());
  std::ranges::transform(from.table, weights.begin(), [](float weight) {
    const auto word =
        static_cast<std::uint16_t>(to_pixel<std::int16_t>(weight * (1 << FixedTaps::kWideBits)));
    return static_cast<std::int32_t>(word * 0x10001U);
  });
  float largest = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    float total = 0;
    for (const float weight : std::span(from.table).subspan(i * from.width, taps)) {
      total += std::abs(weight);
    }
    largest = std::max(largest, total);
  }
  return largest < 1.99F;
}

void ShuffleTaps::assign(const Taps& taps, const FixedTaps& fixed, std::size_t channels,
                         std::size_t load_bytes, std::size_t vector_bytes) {
  group_bytes = load_bytes / 2;
  while (!place_loads(taps.first, static_cast<std::int32_t>(channels), group_bytes, load_bytes,
                      loads)) {
    group_bytes = (group_bytes - 1) / channels * channels;
  }
  const std::size_t in_vector = 2 * vector_bytes / load_bytes;
  loads.resize((loads.size() + in_vector - 1) / in_vector * in_vector);
  for (auto* table : {&offsets_, &shuffles, &first_weights, &second_weights}) {
    table->resize((loads.size() * 2 * group_bytes) + load_bytes);
  }
  std::uint64_t neighbours = 0;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    neighbours |= (channel | ((channel + channels) << 8U)) << (16 * channel);
  }
  // Each pixel writes 8 bytes, of which the next overwrites those that it does not need.
  const auto put = [](std::uint8_t* place, std::uint64_t bytes) { std::memcpy(place, &bytes, 8); };
  constexpr std::uint64_t kEachByte = 0x0101010101010101U;
  constexpr std::uint64_t kEachPair = 0x0001000100010001U;
  // Local copies, since a store through a byte pointer could change any member.
  const std::size_t step = 2 * group_bytes;
  std::uint8_t* const offset = offsets_.data();
  std::uint8_t* const shuffle = shuffles.data();
  std::uint8_t* const first = first_weights.data();
  std::uint8_t* const second = second_weights.data();
  const std::uint32_t* weights = fixed.weights.data();
  const std::size_t pairs = fixed.pairs;
  const std::size_t last = load_bytes - 1;
  for (std::size_t at = 0; const std::int32_t input : taps.first) {
    put(offset + at,
        neighbours + (((static_cast<std::size_t>(input) * channels) & last) * kEachByte));
    put(first + at, weights[0] * kEachPair);
    put(second + at, weights[pairs - 1] * kEachPair);
    weights += pairs;
    at += 2 * channels;
  }
  // The offsets count from the row's start, modulo a load's length. From the group's load is
  // what is needed.
  for (std::size_t at = 0; const std::uint32_t load : loads) {
    const std::uint64_t back = (-std::size_t{load} & last) * kEachByte;
    for (std::size_t i = at; i < at + load_bytes; i += 16) {
      std::array<std::uint64_t, 2> places = {};
      std::memcpy(places.data(), offset + i, 16);
      put(shuffle + i, (places[0] + back) & (last * kEachByte));
      put(shuffle + i + 8, (places[1] + back) & (last * kEachByte));
    }
    at += step;
  }
}

}  // namespace dlcache
