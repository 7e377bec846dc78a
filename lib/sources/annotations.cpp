#include "sources/annotations.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// A longer name is not searched for a side.
constexpr std::size_t kMaxNameBytes = 128;

/// The name with one "left", "right", "l" or "r" changed to its opposite, in every possible way.
std::vector<std::string> mirrored_spellings(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kOpposites = {
      {{"left", "right"}, {"right", "left"}, {"l", "r"}, {"r", "l"}}};
  std::vector<std::string> spellings;
  for (const auto& [side, opposite] : kOpposites) {
    for (auto at = name.find(side); at < kMaxNameBytes; at = name.find(side, at + 1)) {
      spellings.push_back(std::string(name).replace(at, side.size(), opposite));
    }
  }
  return spellings;
}

/// Whether a word of the name starts with a side, as in "leftwing" but not in "upright".
bool names_a_side(const std::string& name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(std::array{"left", "right"}, [&](const char* side) {
    const std::size_t at = lower.find(side);
    return at != std::string::npos &&
           (at == 0 || name[at] != lower[at] || lower[at - 1] < 'a' || lower[at - 1] > 'z');
  });
}

}  // namespace

BoxCorners extent_of(const Instance& instance) {
  std::optional<BoxCorners> extent;
  const auto cover = [&](Position point) {
    const auto [low, high] = extent.value_or(BoxCorners{point, point});
    extent = {{std::min(low.x, point.x), std::min(low.y, point.y)},
              {std::max(high.x, point.x), std::max(high.y, point.y)}};
  };
  for (const Ring& ring : instance.rings) {
    std::ranges::for_each(ring, cover);
  }
  for (const SourceKeypoint& point : instance.keypoints) {
    if (instance.rings.empty() && point.visibility > 0) {
      cover(point.at);
    }
  }
  return extent.value_or(BoxCorners());
}

std::vector<std::int64_t> mirror_twins(std::span<const std::string> names) {
  std::map<std::string, std::int64_t> indices;
  for (const std::string& name : names) {
    if (!indices.emplace(lower_case(name), std::ssize(indices)).second) {
      return {};
    }
  }
  std::vector<std::int64_t> twins;
  for (const std::string& name : names) {
    std::set<std::int64_t> found;
    for (const std::string& spelling : mirrored_spellings(lower_case(name))) {
      if (const auto twin = indices.find(spelling); twin != indices.end()) {
        found.insert(twin->second);
      }
    }
    if (found.size() > 1 || (found.empty() && names_a_side(name))) {
      return {};
    }
    twins.push_back(found.empty() ? std::ssize(twins) : *found.begin());
  }
  return std::ranges::is_sorted(twins) ? std::vector<std::int64_t>() : twins;
}

}  // namespace dlcache
